/*
 * health.c
 *		The view "health": a row for everything that needs a person's attention.
 */
#include "postgres.h"

#include "access/htup_details.h"
#include "catalog/pg_class.h"
#include "catalog/pg_event_trigger.h"
#include "commands/trigger.h"
#include "funcapi.h"
#include "miscadmin.h"
#include "utils/acl.h"
#include "utils/builtins.h"
#include "utils/guc.h"
#include "utils/memutils.h"
#include "utils/syscache.h"
#include "utils/timestamp.h"

#include "base/ids.h"
#include "base/result.h"
#include "base/storage.h"
#include "base/system.h"
#include "base/values.h"
#include "binlog/version.h"
#include "catalog/discards.h"
#include "catalog/extension.h"
#include "decoding/await.h"
#include "stream/access.h"
#include "stream/filter.h"
#include "stream/health.h"
#include "stream/views.h"

typedef void (*HealthCheck)(Checkup *checkup);

static List *added_checks;
static List *remote_checks;
static int backlog_warning_age;
static int backlog_warning_changes;
static int discard_warning_age;

void
health_init(void)
{
	DefineCustomIntVariable("table_stream.backlog_warning_age",
							"Sets the age of a backlog that the view \"health\" reports.", NULL,
							&backlog_warning_age, SECS_PER_DAY, 0, INT_MAX, PGC_USERSET, GUC_UNIT_S,
							NULL, NULL, NULL);
	DefineCustomIntVariable("table_stream.backlog_warning_changes",
							"Sets the size of a backlog that the view \"health\" reports.", NULL,
							&backlog_warning_changes, 10000000, 1, INT_MAX, PGC_USERSET, 0, NULL,
							NULL, NULL);
	DefineCustomIntVariable("table_stream.discard_warning_age",
							"Sets how long the view \"health\" reports discarded changes.", NULL,
							&discard_warning_age, SECS_PER_DAY, 0, INT_MAX, PGC_USERSET, GUC_UNIT_S,
							NULL, NULL, NULL);
}

void
health_add_check(HealthCheck check)
{
	added_checks = append_for_good(added_checks, check);
}

void
health_add_remote_check(HealthCheck check)
{
	remote_checks = append_for_good(remote_checks, check);
}

void
health_check_each(Checkup *checkup, List *objects, void (*check)(Checkup *checkup, void *object))
{
	MemoryContext context =
		AllocSetContextCreate(CurrentMemoryContext, "table_stream check", ALLOCSET_DEFAULT_SIZES);
	MemoryContext caller = MemoryContextSwitchTo(context);
	ListCell *cell;

	foreach(cell, objects)
	{
		check(checkup, lfirst(cell));
		MemoryContextReset(context);
	}
	MemoryContextSwitchTo(caller);
	MemoryContextDelete(context);
}

void
health_report(Checkup *checkup, const char *severity, const char *object, const char *problem,
			  const char *remedy)
{
	MemoryContext caller = MemoryContextSwitchTo(checkup->context);
	Problem *row = palloc(sizeof(Problem));

	*row = (Problem){severity, pstrdup(object), pstrdup(problem), pstrdup(remedy)};
	checkup->problems = lappend(checkup->problems, row);
	MemoryContextSwitchTo(caller);
}

char *
shown_name(Oid relid)
{
	return DatumGetCString(DirectFunctionCall1(regclassout, ObjectIdGetDatum(relid)));
}

/* This counts what holds the binlog, whether or not the stream would show it. */
static void
check_backlog(Checkup *checkup, Batch *batch)
{
	int64 changes = 0;
	int64 oldest = UNCOMMITTED_VERSION;
	ListCell *cell;

	await_changes_briefly(batch->source);
	foreach(cell, batch_units(batch, SELECT_ALL, false))
	{
		const LogSummary *summary = &((BatchUnit *) lfirst(cell))->summary;

		changes += total_changes(&summary->counts);
		if (summary->oldest_version != 0)
			oldest = Min(oldest, summary->oldest_version);
	}
	if (oldest == UNCOMMITTED_VERSION ||
		(changes < backlog_warning_changes &&
		 GetCurrentTimestamp() - version_time(oldest) < backlog_warning_age * USECS_PER_SEC))
		return;
	health_report(
		checkup, SEVERITY_WARNING, shown_name(batch->stream->relid),
		psprintf("The stream holds a backlog of %lld changes of table %s, the oldest from %s.",
				 (long long) changes, shown_name(batch->source->relid),
				 timestamptz_to_str(version_time(oldest))),
		batch->stream->internal
			? "Refresh its dynamic table, or limit the binlog with table_stream.set_capture()."
			: "Consume, skip or drop the stream, or limit the binlog with "
			  "table_stream.set_capture().");
}

/* As after a migration that swaps two tables. */
static void
check_source_name(Checkup *checkup, const Batch *batch)
{
	const StreamDef *stream = batch->stream;
	Oid namesake = relation_named(stream->source_name);
	List *tables;

	if (!OidIsValid(namesake) || namesake == batch->source->relid)
		return;
	tables = stream->internal
				 ? referenced_objects(RelationRelationId, stream->relid, RelationRelationId)
				 : NIL;
	health_report(
		checkup, SEVERITY_WARNING, shown_name(tables != NIL ? linitial_oid(tables) : stream->relid),
		psprintf("The %s's source is now named %s, and another table has taken the name %s.",
				 stream->internal ? "dynamic table" : "stream",
				 relation_sql_name(batch->source->relid), stream->source_name),
		stream->internal
			? "Call alter_dynamic_table() with a query that names the table that it should follow."
			: "Call create_stream() with or_replace on the table that the stream should follow.");
}

static void
check_stream(Checkup *checkup, const StreamDef *stream)
{
	const char *name = shown_name(stream->relid);
	Batch *batch = batch_peek(stream);
	char *obstacle;

	if (batch == NULL)
	{
		health_report(
			checkup, SEVERITY_ERROR, name,
			psprintf(
				OidIsValid(relation_named(stream->source_name))
					? "The stream is disabled: its source is gone, and another table has taken the name %s."
					: "The stream is disabled: its source %s was dropped, or was not restored with it.",
				stream->source_name),
			"Drop the stream, or point it at a table with or_replace.");
		return;
	}

	if (batch->stale_reason != NULL)
		health_report(checkup, SEVERITY_ERROR, name,
					  psprintf("The stream is stale. %s", batch->stale_reason),
					  stale_remedy(stream));
	obstacle = stream_reading_obstacle(relation_owner(stream->relid), batch->source->relid, stream);
	if (obstacle != NULL)
		health_report(checkup, SEVERITY_ERROR, name,
					  psprintf("The stream's owner cannot read its source. %s", obstacle),
					  "Let the owner read all of the source, or give the stream another owner.");
	if (stream->filter != NULL && batch->stale_reason == NULL &&
		filter_try_to_parse(stream, shape_of_source(batch->source)) == NULL)
		health_report(
			checkup, SEVERITY_ERROR, name,
			"The stream cannot be read, because its filter is no longer valid.",
			"Bring back what the filter uses, or give the stream another with or_replace.");
	check_source_name(checkup, batch);
	check_backlog(checkup, batch);
	batch_free(batch);
}

/* Its dynamic table repairs it, and reports its own failures. */
static void
check_internal_stream(Checkup *checkup, const StreamDef *stream)
{
	Batch *batch = batch_peek(stream);

	if (batch == NULL)
		return;
	check_source_name(checkup, batch);
	check_backlog(checkup, batch);
	batch_free(batch);
}

static void
check_any_stream(Checkup *checkup, void *stream)
{
	if (((StreamDef *) stream)->internal)
		check_internal_stream(checkup, stream);
	else if (!stream_is_remote(stream))
		check_stream(checkup, stream);
}

static void
check_source_without_streams(Checkup *checkup, const Source *source)
{
	char *problem = source_problem(source);

	if (!source->settings.pinned)
		health_report(checkup, SEVERITY_WARNING, shown_name(source->relid),
					  "The table is captured for streams that were not restored with it.",
					  "Call table_stream.drop_capture().");
	else if (problem != NULL)
		health_report(checkup, SEVERITY_ERROR, shown_name(source->relid),
					  psprintf("The table's history is incomplete. %s", problem),
					  table_rows_elsewhere(source->relid) != NULL ||
							  table_is_columnar(source->relid)
						  ? "Call table_stream.drop_capture()."
						  : "Call table_stream.set_capture() to resume capture.");
}

static void
check_sources(Checkup *checkup)
{
	IdSet *with_streams = id_set_create();
	ListCell *cell;

	foreach(cell, stream_def_list(0))
		id_set_add(with_streams, ((StreamDef *) lfirst(cell))->source);
	foreach(cell, source_list())
		if (source_is_visible(lfirst(cell)) &&
			!id_set_has(with_streams, ((Source *) lfirst(cell))->id))
			check_source_without_streams(checkup, lfirst(cell));
}

static void
check_event_triggers(Checkup *checkup)
{
	static const char *const names[] = {"table_stream_ddl_start", "table_stream_ddl_end",
										"table_stream_rewrite"};

	for (size_t i = 0; i < lengthof(names); i++)
	{
		HeapTuple tuple = SearchSysCacheCopy1(EVENTTRIGGERNAME, CStringGetDatum(names[i]));

		if (!HeapTupleIsValid(tuple) ||
			((Form_pg_event_trigger) GETSTRUCT(tuple))->evtenabled != TRIGGER_FIRES_ALWAYS)
			health_report(checkup, SEVERITY_ERROR, names[i],
						  "The event trigger does not always fire, so streams may not follow DDL.",
						  psprintf("Run ALTER EVENT TRIGGER %s ENABLE ALWAYS.", names[i]));
	}
}

List *
orphaned_stream_states(void)
{
	List *states = stream_state_list();
	IdSet *streams = id_set_create();
	List *orphans = NIL;
	ListCell *cell;

	foreach(cell, stream_def_list(0))
		id_set_add(streams, ((StreamDef *) lfirst(cell))->id);
	foreach(cell, states)
		if (!id_set_has(streams, ((StreamState *) lfirst(cell))->stream))
			orphans = lappend(orphans, lfirst(cell));
	return orphans;
}

static void
check_orphans(Checkup *checkup)
{
	if (orphaned_stream_states() != NIL)
		health_report(
			checkup, SEVERITY_WARNING, EXTENSION_NAME ".offsets",
			"Offsets were restored without their stream, and keep changes from being purged.",
			"Restore the stream, or call table_stream.purge_changes().");
}

/* Nothing else tells of this afterwards, because the stream has done as its definition asks. */
static void
check_discards(Checkup *checkup)
{
	ListCell *cell;
	ListCell *stream_cell;

	foreach(cell, discard_list(GetCurrentTimestamp() - discard_warning_age * USECS_PER_SEC))
		foreach(stream_cell, checkup->streams)
		{
			const Discard *discard = lfirst(cell);
			const StreamDef *stream = lfirst(stream_cell);

			if (stream->id == discard->stream)
				health_report(
					checkup, SEVERITY_WARNING, shown_name(stream->relid),
					psprintf(
						"The stream lost pending changes at %s, when a partition was dropped or "
						"detached.",
						timestamptz_to_str(discard->discarded_at)),
					"Reload its target if they matter.  Consume before you drop a partition, or define "
					"the stream with on_drop_partition => 'delete'.");
		}
}

static void
run_checks(Checkup *checkup, List *checks)
{
	ListCell *cell;

	foreach(cell, checks)
		((HealthCheck) lfirst(cell))(checkup);
}

Checkup *
health_check_locally(void)
{
	Checkup *checkup = palloc(sizeof(Checkup));

	*checkup = (Checkup){CurrentMemoryContext, .streams = visible_streams(),
						 .statuses = status_cache_create()};
	if (!extension_is_current())
		health_report(checkup, SEVERITY_ERROR, EXTENSION_NAME,
					  "The library is newer than the extension's objects in this database.  "
					  "Changes are captured, but jobs wait.",
					  UPDATE_HINT);
	health_check_each(checkup, checkup->streams, check_any_stream);
	check_discards(checkup);
	check_sources(checkup);
	check_event_triggers(checkup);
	if (has_privs_of_role(GetUserId(), extension_owner()) || user_is_monitor())
		check_orphans(checkup);
	run_checks(checkup, added_checks);
	return checkup;
}

PG_FUNCTION_INFO_V1(table_stream_list_problems);
Datum
table_stream_list_problems(PG_FUNCTION_ARGS)
{
	Checkup *checkup = health_check_locally();
	ListCell *cell;

	run_checks(checkup, remote_checks);
	InitMaterializedSRF(fcinfo, 0);
	foreach(cell, checkup->problems)
	{
		const Problem *row = lfirst(cell);

		RETURN_ROW(fcinfo, text_or_null(row->severity), text_or_null(row->object),
				   text_or_null(row->problem), text_or_null(row->remedy));
	}
	return (Datum) 0;
}
