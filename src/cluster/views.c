/*
 * views.c
 *		The view "remote_members", the shards in "consumption", and what "health" says of both.
 *
 * Each server is visited by itself, so that one which is down hides nothing of the others.
 */
#include "postgres.h"

#include "funcapi.h"
#include "miscadmin.h"
#include "storage/lmgr.h"
#include "utils/builtins.h"
#include "utils/fmgrprotos.h"
#include "utils/timestamp.h"

#include "compat.h"
#include "base/backend.h"
#include "base/names.h"
#include "base/result.h"
#include "base/subtransaction.h"
#include "base/values.h"
#include "cluster/cluster.h"
#include "cluster/shards.h"
#include "stream/access.h"
#include "stream/health.h"
#include "stream/views.h"

/* How long a look waits for a migration, here or on the member. */
#define LOCK_PATIENCE "1s"

/* What a shard's own view "consumption" says, over all of its partitions. */
enum
{
	BACKLOG_STATUS,
	BACKLOG_LAG,
	BACKLOG_CHANGES,
	BACKLOG_AGE_MS,
	BACKLOG_FIELDS
};

/* What was seen of one member. */
typedef struct Sight
{
	char *member; /* NULL if the stream has a problem as a whole */
	char *server;
	char *subject; /* to begin a sentence */
	int64 shard;
	TimestampTz consumed_at;
	NullableDatum has_data;
	NullableDatum pending;
	NullableDatum backlog[BACKLOG_FIELDS];
	char *problem;
	bool is_stale;
	bool is_busy;
} Sight;

typedef struct Look
{
	const StreamDef *stream;
	Purpose purpose;
	bool wants_backlog;
	MemoryContext context; /* for the results */
	List *sights;
	const char *server; /* that is being visited */
} Look;

static Visit *
begin_visit(const Look *look)
{
	set_for_now("lock_timeout", LOCK_PATIENCE);
	LockRelationOid(look->stream->relid, AccessShareLock);
	return is_stream(look->stream->relid)
			   ? visit_begin(look->stream, (Question){look->purpose}, true)
			   : NULL;
}

static Sight *
add_sight(Look *look, Sight sight)
{
	sight.has_data.isnull = sight.pending.isnull = true;
	for (int i = 0; i < BACKLOG_FIELDS; i++)
		sight.backlog[i].isnull = true;
	look->sights = lappend(look->sights, copy_of(&sight, sizeof(Sight)));
	return llast(look->sights);
}

static void
list_members(void *argument)
{
	Look *look = argument;
	Visit *visit = begin_visit(look);
	MemoryContext caller = MemoryContextSwitchTo(look->context);
	ListCell *cell;

	if (visit != NULL && visit->problem != NULL)
		add_sight(
			look,
			(Sight){.subject = "The stream", .problem = pstrdup(visit->problem), .is_stale = true});
	foreach(cell, visit != NULL ? visit->members : NIL)
	{
		const Member *member = lfirst(cell);
		Sight *sight = add_sight(look, (Sight){pstrdup(member->name), pstrdup(member->server)});

		sight->shard = member->shard != NULL ? member->shard->placement.shard : 0;
		sight->subject = member->shard != NULL ? psprintf("Shard %lld", (long long) sight->shard)
											   : psprintf("Member \"%s\"", member->name);
		sight->consumed_at = member->state != NULL ? member->state->consumed_at : 0;
	}
	MemoryContextSwitchTo(caller);
}

static Sight *
sight_of(const Look *look, const Member *member)
{
	ListCell *cell;

	foreach(cell, look->sights)
		if (strcmp(((Sight *) lfirst(cell))->member, member->name) == 0)
			return lfirst(cell);
	return NULL;
}

static NullableDatum
number_or_null(const char *text)
{
	return VALUE_IF(text != NULL, Int64GetDatum(pg_strtoint64(text)));
}

static void
ask_for_backlogs(const Look *look, const Visit *visit)
{
	Request *requests = palloc0(list_length(visit->members) * sizeof(Request));
	ListCell *cell;

	foreach(cell, visit->members)
	{
		const Member *member = lfirst(cell);
		Request *request = &requests[foreach_current_index(cell)];

		if (member->shape == NULL)
			continue;
		*request =
			(Request){psprintf("SELECT max(consumption_status), max(lag), sum(pending_changes), "
							   "(extract(epoch FROM max(pending_age)) * 1000)::bigint "
							   "FROM table_stream.list_consumption(%s)",
							   quote_literal_cstr(member->stream)),
					  member->subject};
		link_queue(member->link, request);
	}
	links_exchange(visit->links);
	foreach(cell, visit->members)
		for (int i = 0; i < Min(requests[foreach_current_index(cell)].nfields, BACKLOG_FIELDS); i++)
			sight_of(look, lfirst(cell))->backlog[i] =
				number_or_null(requests[foreach_current_index(cell)].fields[i]);
}

static void
visit_server(void *argument)
{
	Look *look = argument;
	Visit *visit = begin_visit(look);
	ListCell *cell;

	if (visit == NULL)
		return;
	foreach(cell, visit->members)
		if (strcmp(((Member *) lfirst(cell))->server, look->server) != 0 ||
			sight_of(look, lfirst(cell)) == NULL)
			visit->members = foreach_delete_current(visit->members, cell);
	visit_open(visit);
	foreach(cell, visit->members)
	{
		const Member *member = lfirst(cell);
		Sight *sight = sight_of(look, member);

		if ((sight->is_stale = member->problem != NULL))
			sight->problem = MemoryContextStrdup(look->context, member->problem);
		else
		{
			sight->has_data = VALUE(BoolGetDatum(member_flag(member, ANSWER_HAS_DATA)));
			sight->pending = number_or_null(member_text(member, ANSWER_PENDING));
		}
	}
	if (look->wants_backlog)
		ask_for_backlogs(look, visit);
}

/* An error can tell of hosts and users, which only the stream's owner is shown. */
static void
note_failure(const Look *look, Sight *sight, const ErrorData *error)
{
	sight->is_busy = is_lock_timeout(error->sqlerrcode);
	if (!object_ownercheck(RelationRelationId, look->stream->relid, GetUserId()))
		sight->problem = pstrdup("The member cannot be read.");
	else
		sight->problem = psprintf("%s%s%s", error->message, error->detail != NULL ? ": " : "",
								  error->detail != NULL ? error->detail : "");
}

/* Returns a Sight of each member, or none while a migration has locked the stream. */
static List *
look_at_members(const StreamDef *stream, Purpose purpose, bool wants_backlog)
{
	Look look = {stream, purpose, wants_backlog, CurrentMemoryContext};
	List *visited = NIL;
	ListCell *cell;
	ListCell *other;

	if (stream == NULL || !stream_is_remote(stream) || !relation_is_visible(stream->relid))
		return NIL;
	try_and_roll_back(list_members, &look, is_lock_timeout, CurrentMemoryContext);
	foreach(cell, look.sights)
	{
		ErrorData *error;

		if ((look.server = ((Sight *) lfirst(cell))->server) == NULL ||
			names_contain(visited, look.server))
			continue;
		visited = names_add(visited, look.server);
		error = try_and_roll_back(visit_server, &look, is_not_cancellation, CurrentMemoryContext);
		foreach(other, error != NULL ? look.sights : NIL)
			if (strcmp(((Sight *) lfirst(other))->server, look.server) == 0)
				note_failure(&look, lfirst(other), error);
	}
	return look.sights;
}

static NullableDatum
consumption_time(const Sight *sight)
{
	return VALUE_IF(sight->consumed_at != 0, TimestampTzGetDatum(sight->consumed_at));
}

PG_FUNCTION_INFO_V1(table_stream_list_members);
Datum
table_stream_list_members(PG_FUNCTION_ARGS)
{
	ListCell *cell;

	InitMaterializedSRF(fcinfo, 0);
	foreach(cell, look_at_members(stream_def_by_relid(PG_GETARG_OID(0)), PURPOSE_COUNT, false))
	{
		const Sight *sight = lfirst(cell);

		RETURN_ROW(fcinfo, text_or_null(sight->shard != 0 ? sight->server : sight->member),
				   consumption_time(sight), sight->has_data, sight->pending,
				   text_or_null(sight->problem),
				   VALUE_IF(sight->shard != 0, Int64GetDatum(sight->shard)));
	}
	return (Datum) 0;
}

void
remote_list_consumption(FunctionCallInfo fcinfo, const StreamDef *stream)
{
	Oid table = distributed_table_of(stream);
	ListCell *cell;

	foreach(cell, look_at_members(stream, PURPOSE_POLL, true))
	{
		const Sight *sight = lfirst(cell);
		const NullableDatum *backlog = sight->backlog;
		Interval age = {.time = DatumGetInt64(backlog[BACKLOG_AGE_MS].value) * 1000};

		if (sight->shard != 0)
			RETURN_ROW(fcinfo, VALUE(ObjectIdGetDatum(table)), backlog[BACKLOG_STATUS],
					   backlog[BACKLOG_LAG], consumption_time(sight), backlog[BACKLOG_CHANGES],
					   VALUE_IF(!backlog[BACKLOG_AGE_MS].isnull, IntervalPGetDatum(&age)));
	}
}

/* A dynamic table repairs its own streams, and reports its own failures. */
static void
check_remote_stream(Checkup *checkup, void *argument)
{
	const StreamDef *stream = argument;
	ListCell *cell;

	if (stream->internal)
		return;
	if (stream->distributed && !OidIsValid(distributed_table_of(stream)))
	{
		health_report(
			checkup, SEVERITY_ERROR, shown_name(stream->relid),
			"The stream is disabled, because its table was dropped or is no longer distributed.",
			"Drop the stream.");
		return;
	}
	foreach(cell, look_at_members(stream, PURPOSE_POLL, false))
	{
		const Sight *sight = lfirst(cell);

		if (sight->problem == NULL || sight->is_busy)
			continue;
		health_report(checkup, SEVERITY_ERROR, shown_name(stream->relid),
					  psprintf("%s is %s. %s", sight->subject,
							   sight->is_stale ? "stale" : "unavailable", sight->problem),
					  sight->is_stale ? stale_remedy(stream)
					  : stream->distributed
						  ? "Bring its node back."
						  : "Bring the member back, or take it out with or_replace.");
	}
}

void
check_remote_streams(Checkup *checkup)
{
	health_check_each(checkup, checkup->streams, check_remote_stream);
}
