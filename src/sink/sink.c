/*
 * sink.c
 *		Sinks as a kind of job: their settings, their SQL functions, and their rows in "health".
 */
#include "postgres.h"

#include "catalog/pg_class.h"
#include "miscadmin.h"
#include "storage/lmgr.h"
#include "utils/builtins.h"
#include "utils/lsyscache.h"
#include "utils/snapmgr.h"

#include "base/system.h"
#include "base/values.h"
#include "catalog/job_binding.h"
#include "catalog/state.h"
#include "cluster/follow.h"
#include "cluster/remote_span.h"
#include "jobs/define.h"
#include "jobs/history.h"
#include "jobs/run.h"
#include "jobs/views.h"
#include "sink/deliver.h"
#include "sink/settings.h"
#include "sink/sink.h"
#include "sink/table_columns.h"
#include "sink/table_create.h"
#include "stream/access.h"
#include "stream/health.h"
#include "stream/seek.h"
#include "stream/span.h"

/* Of create_sink() and alter_sink(). */
enum
{
	ARG_STREAM = 1,
	ARG_TARGET
};

static bool
writes_table(const Job *sink)
{
	return job_setting(sink, "server") == NULL;
}

/* Running */

/* A sink that has failed looks at its target again, since the cause may lie there. */
static bool
sink_is_ready(const Job *sink, CueSet *cues)
{
	Oid relid = job_bound_relation(&sink->def, "stream");
	StreamDef *stream = OidIsValid(relid) ? consumer_lock_stream(relid, true) : NULL;
	JobState job_state;
	SinkState state;

	if (stream == NULL)
		return true;
	if (!consumption_is_on(stream))
		return false;
	wakeup_subscribe(cues, stream->source);
	cues->polls |= stream_is_remote(stream);
	wakeup_subscribe(cues, sink->def.id);
	wakeup_subscribe(cues, CUE_PREPARED_COMMIT);
	job_state_fetch(sink->def.relid, &job_state);
	sink_state_fetch(sink->def.id, NULL, &state);
	return job_state.failures > 0 || state.reset != RESET_NONE || state.problem != NULL ||
		   spans_are_pending(stream);
}

/* The argument, if any, receives the number of changes delivered. */
static void
run_sink(const Job *sink, JobRun *run)
{
	int64 changes = sink_deliver(sink, run);

	run->idle = changes == 0 && !run->more;
	run->detail = jsonb_from_text(psprintf("{\"changes\": %lld}", (long long) changes));
	if (run->argument != NULL)
		*(int64 *) run->argument = changes;
}

/* Settings */

static char *
store_stream(Datum argument)
{
	StreamDef *stream = consumer_lock_stream(DatumGetObjectId(argument), false);

	check_consuming_privilege(stream);
	return relation_sql_name(stream->relid);
}

static char *
store_envelope(Datum argument)
{
	return pstrdup(
		option_name(envelopes, option_parse("envelope", envelopes, TextDatumGetCString(argument))));
}

static void
follow_renames(Job *sink)
{
	job_follow_binding(&sink->def, "stream");
	job_follow_binding(&sink->def, "target");
}

static void
forget_sink(const Job *sink)
{
	sink_state_delete(sink->def.id);
}

static void
check_sink(Checkup *checkup, const Job *sink)
{
	SinkState state;

	check_bound_relation(checkup, sink, "stream");
	if (writes_table(sink))
		check_bound_relation(checkup, sink, "target");
	else
		check_named_server(checkup, sink);
	if (sink_state_fetch(sink->def.id, NULL, &state) && state.problem != NULL)
		health_report(checkup, SEVERITY_ERROR, shown_name(sink->def.relid),
					  psprintf("The sink has stopped at a change of its source's columns. %s",
							   job_is_owned(sink) ? state.problem : "Its owner can see why."),
					  SINK_PROBLEM_REMEDY);
}

const JobKind sink_kind = {
	.name = "sink",
	.creator = "create_sink",
	.settings =
		(const JobSetting[]){
			{"stream", .required = true, .store = store_stream},
			{"target", .required = true},
			{"server"},
			{"format", "auto", .store = store_keyword},
			{"envelope", .store = store_envelope},
			{"options", "{}", .is_private = true},
			{"run_interval", "00:00:01"},
			{"paused", "f"},
			{NULL},
		},
	.interval = "run_interval",
	.run = run_sink,
	.is_ready = sink_is_ready,
	.follow_renames = follow_renames,
	.dropped = forget_sink,
	.check = check_sink,
};

/* Defining */

/* What a call of create_sink() or alter_sink() changes. */
typedef struct Definition
{
	Job *job;
	const Job *old;	 /* NULL for a new sink */
	RangeVar *table; /* if the call names one, which need not exist yet */
	bool new_stream;
	bool new_target;
} Definition;

static void
bind_stream(const Job *sink, Oid stream)
{
	Oid other;

	/* This keeps out another new sink, but no reader. */
	LockRelationOid(stream, ShareUpdateExclusiveLock);
	if (OidIsValid(other = sink_of_stream(stream)) && other != sink->def.relid)
		ereport(ERROR, (errcode(ERRCODE_OBJECT_IN_USE),
						errmsg("stream \"%s\" is consumed by sink \"%s\"", relation_name(stream),
							   relation_name(other)),
						errdetail("A sink is its stream's only consumer."),
						errhint("Create another stream on the table.")));
	job_bind_relation(&sink->def, "stream", stream);
}

static void
warn_incomplete(const Sink *sink, const char *why, const char *remedy)
{
	ereport(WARNING, (errmsg("the target of %s may be incomplete", sink->description),
					  errdetail("Stream \"%s\" %s.", relation_name(sink->stream->relid), why),
					  errhint("%s", remedy)));
}

static void
warn_of_settings(const Sink *sink)
{
	const StreamDef *stream = sink->stream;
	Snapshot latest = register_latest_snapshot();
	List *initial_units = offset_list_units(stream->id, OFFSET_INITIAL, latest);

	UnregisterSnapshot(latest);
	if (stream_is_remote(stream) ? !remote_has_initial_rows(stream) : initial_units == NIL)
		warn_incomplete(
			sink, "has no initial rows pending",
			"If the target lacks rows of the table, call table_stream.reset_sink() with reload => true.");
	if (stream->on_truncate == REMOVAL_DISCARD)
		warn_incomplete(sink, "does not show the rows that TRUNCATE removes",
						"Define it with on_truncate => 'delete'.");
	if (stream->on_drop_partition == REMOVAL_DISCARD &&
		get_rel_relkind(sink->source) == RELKIND_PARTITIONED_TABLE)
		warn_incomplete(sink, "does not show the rows of a dropped or detached partition",
						"Define it with on_drop_partition => 'delete'.");
}

static void
check_as_owner(void *argument)
{
	const Definition *definition = argument;
	const Job *job = definition->job;
	SinkState state;
	Sink *sink;

	if (definition->new_stream)
	{
		StreamDef *stream = consumer_lock_stream(job_require_relation(job, "stream"), false);

		check_consuming_privilege(stream);
		remote_prepare_for_sink(stream);
	}
	sink = sink_prepare(job);
	if (definition->table != NULL)
		job_bind_relation(&job->def, "target", table_find_or_create(sink, definition->table));
	else if (!writes_table(job))
		job_bind_relation(&job->def, "target", InvalidOid);
	sink->kind->check(sink);
	if (!definition->new_stream && !definition->new_target)
		return;

	if (sink->envelope == ENVELOPE_UPSERT || sink->envelope == ENVELOPE_HISTORY)
		warn_of_settings(sink);
	if (!sink_state_fetch(job->def.id, NULL, &state))
		state = (SinkState){.sink = job->def.id, database_copy_id(), sink->stream->id};
	else if (definition->new_target)
	{
		/* The new target has neither the sink's progress nor the start of an open span. */
		state.reset = Max(state.reset, RESET_ACCEPT);
		state.open = (OpenSpan){0};
	}
	state.problem = NULL;
	state.columns = NIL;
	table_columns_record(sink, &state);
	sink_state_store(&state);
}

static bool
differs_in(const Definition *definition, const char *setting)
{
	return definition->old == NULL || !job_same_setting(definition->job, definition->old, setting);
}

/* Fills in what the arguments leave open, so that equal definitions have equal settings. */
static Definition
resolve_definition(Job *sink, const Job *old, FunctionCallInfo fcinfo)
{
	Definition definition = {sink, old};

	if (job_setting(sink, "envelope") == NULL)
		job_def_set(
			&sink->def, "envelope",
			option_name(envelopes, target_kind_of(job_setting(sink, "server"))->default_envelope));
	if (writes_table(sink) && (argument_given(fcinfo, ARG_TARGET) || !writes_table(old)))
	{
		definition.table = table_resolve_name(job_setting(sink, "target"));
		job_def_set(
			&sink->def, "target",
			quote_qualified_identifier(definition.table->schemaname, definition.table->relname));
	}

	definition.new_stream =
		argument_given(fcinfo, ARG_STREAM) &&
		(old == NULL || job_bound_relation(&old->def, "stream") != PG_GETARG_OID(ARG_STREAM));
	definition.new_target =
		differs_in(&definition, "target") || differs_in(&definition, "server") ||
		differs_in(&definition, "envelope") ||
		(definition.table != NULL && !OidIsValid(job_bound_relation(&old->def, "target")));
	return definition;
}

/* A sink that is broken must still let itself be paused, and a run need not be waited for. */
static void
store_sink(Definition *definition, FunctionCallInfo fcinfo)
{
	Job *sink = definition->job;

	if (definition->new_stream || definition->new_target || differs_in(definition, "format") ||
		differs_in(definition, "options"))
	{
		job_lock(sink->def.relid, true);
		LockDatabaseObject(RelationRelationId, sink->def.relid, JOB_LOCK_DELIVERY, ExclusiveLock);
		if (definition->new_stream)
			bind_stream(sink, PG_GETARG_OID(ARG_STREAM));
		job_act(sink, check_as_owner, definition);
		wakeup_at_commit(sink->def.id);
	}
	job_store(sink, definition->old);
}

PG_FUNCTION_INFO_V1(table_stream_create_sink);
Datum
table_stream_create_sink(PG_FUNCTION_ARGS)
{
	JobRequest request = job_request(&sink_kind, fcinfo);
	Definition definition = resolve_definition(request.job, request.existing, fcinfo);

	if (request.existing != NULL && request.if_not_exists)
	{
		job_require_relation(request.existing, "stream");
		job_keep_existing(&request, (const char *const[]){"stream", "target", "server", NULL});
	}
	else
	{
		if (request.existing == NULL)
			job_create_relation(&request);
		store_sink(&definition, fcinfo);
	}
	PG_RETURN_OID(request.job->def.relid);
}

PG_FUNCTION_INFO_V1(table_stream_alter_sink);
Datum
table_stream_alter_sink(PG_FUNCTION_ARGS)
{
	Job *sink = job_altered(job_named_in_call(&sink_kind, fcinfo, false), fcinfo);
	Definition definition = resolve_definition(sink, job_open(&sink_kind, sink->def.relid), fcinfo);

	store_sink(&definition, fcinfo);
	PG_RETURN_VOID();
}

PG_FUNCTION_INFO_V1(table_stream_drop_sink);
Datum
table_stream_drop_sink(PG_FUNCTION_ARGS)
{
	return job_drop(&sink_kind, fcinfo);
}

PG_FUNCTION_INFO_V1(table_stream_run_sink);
Datum
table_stream_run_sink(PG_FUNCTION_ARGS)
{
	Job *sink = job_locked_in_call(&sink_kind, fcinfo);
	int64 changes = 0;

	if (consumption_is_on(stream_def_by_relid(job_require_relation(sink, "stream"))))
		job_run_now(sink, &(JobRun){.argument = &changes});
	PG_RETURN_INT64(changes);
}

/* Resetting */

typedef struct Reset
{
	const Job *job;
	bool reload;
} Reset;

static void
reset_as_owner(void *argument)
{
	Reset *reset = argument;
	const Job *job = reset->job;
	StreamDef *stream = stream_def_by_relid(job_require_relation(job, "stream"));
	SinkState state;
	Sink *sink;

	/* A reload locks the source first, so the stream is not locked yet. */
	check_consuming_privilege(stream);
	reset->reload |= stream_is_stale(stream);
	if (reset->reload && !consumption_is_on(stream))
		return;
	if (reset->reload)
		stream_reload(stream->relid);

	sink = sink_prepare(job);
	sink_state_fetch(job->def.id, NULL, &state);
	state.reset = Max(state.reset, reset->reload ? RESET_RELOAD : RESET_ACCEPT);
	state.problem = NULL;
	if (sink_is_local(sink))
		table_columns_reset(sink, &state, reset->reload);
	sink_state_store(&state);
}

PG_FUNCTION_INFO_V1(table_stream_reset_sink);
Datum
table_stream_reset_sink(PG_FUNCTION_ARGS)
{
	Reset reset = {.reload = DatumGetBool(required_argument(fcinfo, 1, "reload"))};

	PreventCommandIfReadOnly("reset_sink()");
	reset.job = job_locked_in_call(&sink_kind, fcinfo);
	job_act(reset.job, reset_as_owner, &reset);
	forget_failures(reset.job);
	wakeup_at_commit(reset.job->def.id);
	PG_RETURN_VOID();
}
