/*
 * task.c
 *		Tasks: jobs that run a user's SQL, on an interval, when a stream has data, or after other
 *		jobs.
 *
 * The jobs in a task's "after" are its predecessors. Each job counts its successes. When a task's
 * run succeeds, the task stores the counts that its predecessors had as that run began. It is ready
 * again once every predecessor's count is higher than the stored one. So a success is neither
 * missed nor acted on twice, whenever it commits.
 */
#include "postgres.h"

#include "access/xact.h"
#include "catalog/namespace.h"
#include "catalog/pg_class.h"
#include "executor/spi.h"
#include "parser/parser.h"
#include "storage/lmgr.h"
#include "utils/builtins.h"
#include "utils/snapmgr.h"
#include "utils/varlena.h"

#include "base/backend.h"
#include "base/options.h"
#include "base/system.h"
#include "base/values.h"
#include "catalog/extension.h"
#include "jobs/define.h"
#include "jobs/reference.h"
#include "jobs/run.h"
#include "jobs/task.h"
#include "stream/backlog.h"
#include "stream/consumer.h"
#include "stream/health.h"

/* How many runs in a row may leave a task's stream unconsumed before "health" says so. */
#define RUNS_WITHOUT_CONSUMING 2

static const OptionValue isolation_levels[] = {
	{"read committed", XACT_READ_COMMITTED},
	{"repeatable read", XACT_REPEATABLE_READ},
	{"serializable", XACT_SERIALIZABLE},
	{NULL},
};

List *
task_streams(const Job *task)
{
	return references_resolve(REFERENCE_STREAM, job_setting(task, "when_streams"));
}

List *
task_predecessors(const Job *task)
{
	return references_resolve(REFERENCE_JOB, job_setting(task, "after"));
}

/* Conditions */

static void
report_missing(const Job *task, const char *kind, const Reference *reference)
{
	ereport(ERROR, (errcode(ERRCODE_UNDEFINED_OBJECT),
					errmsg("%s waits for %s %s, which does not exist", job_description(task), kind,
						   reference->name),
					errhint("Create it again, or change the task with alter_task().")));
}

/* -1 if the memory has none. */
static int64
remembered_count(Jsonb *memory, const Job *predecessor)
{
	return jsonb_integer(memory, psprintf("%lld", (long long) predecessor->def.id), -1);
}

/* An object with the count of each predecessor under its id: the one in "kept", or a new one. */
static Jsonb *
count_successes(const Job *task, Jsonb *kept, Snapshot snapshot)
{
	StringInfoData members;
	ListCell *cell;

	initStringInfo(&members);
	foreach(cell, task_predecessors(task))
	{
		Job *predecessor = job_by_relid(((Reference *) lfirst(cell))->relid);
		int64 count;

		if (predecessor == NULL)
			continue;
		if ((count = remembered_count(kept, predecessor)) < 0)
			count = job_state_successes(predecessor->def.relid, snapshot);
		appendStringInfo(&members, "%s\"%lld\": %lld", members.len > 0 ? ", " : "",
						 (long long) predecessor->def.id, (long long) count);
	}
	return jsonb_from_text(psprintf("{%s}", members.data));
}

static bool
predecessors_have_succeeded(const Job *task, CueSet *cues)
{
	bool all = true;
	JobState state;
	ListCell *cell;

	job_state_fetch(task->def.relid, &state);
	foreach(cell, task_predecessors(task))
	{
		Job *predecessor = job_by_relid(((Reference *) lfirst(cell))->relid);

		if (predecessor == NULL)
			report_missing(task, "job", lfirst(cell));
		else
		{
			wakeup_subscribe(cues, predecessor->def.id);
			all &= job_state_successes(predecessor->def.relid, NULL) >
				   Max(remembered_count(state.memory, predecessor), 0);
		}
	}
	return all;
}

static bool
streams_have_data(const Job *task, CueSet *cues)
{
	List *streams = task_streams(task);
	bool any = streams == NIL;
	ListCell *cell;

	foreach(cell, streams)
	{
		const Reference *reference = lfirst(cell);
		StreamDef *stream;

		if (!OidIsValid(reference->relid))
			report_missing(task, "stream", reference);

		/* It may have been replaced meanwhile. */
		stream = consumer_lock_stream(reference->relid, true);
		if (stream == NULL)
			return streams_have_data(task, cues);
		wakeup_subscribe(cues, stream->source);
		cues->polls |= stream_is_remote(stream);
		any = any || consumer_poll(stream);
	}
	return any;
}

static bool
task_is_ready(const Job *task, CueSet *cues)
{
	wakeup_subscribe(cues, CUE_PREPARED_COMMIT);
	return predecessors_have_succeeded(task, cues) && streams_have_data(task, cues);
}

static bool
task_runs_on_events(const Job *task)
{
	return job_setting(task, "when_streams") != NULL || job_setting(task, "after") != NULL;
}

/* Running */

static bool
consumed_changes(const Job *task)
{
	ListCell *cell;

	foreach(cell, task_streams(task))
		if (consumer_has_consumed(((Reference *) lfirst(cell))->relid))
			return true;
	return false;
}

static void
run_task(const Job *task, JobRun *run)
{
	SPIExecuteOptions options = {.dest = None_Receiver};
	bool consumed;
	int status;

	if (job_setting(task, "after") != NULL)
		run->memory =
			count_successes(task, NULL, IsolationUsesXactSnapshot() ? GetActiveSnapshot() : NULL);

	SPI_connect();
	status = SPI_execute_extended(job_setting(task, "command"), &options);
	if (status < 0)
		elog(ERROR, "could not run the command of a task: %s", SPI_result_code_string(status));
	SPI_finish();

	/* A bounded batch leaves changes behind, of which no commit will remind us. */
	consumed = consumed_changes(task);
	run->more = job_interval(task) == 0 && consumed;
	run->waiting = job_setting(task, "when_streams") != NULL && !consumed;
}

/* Settings */

static char *
store_command(Datum argument)
{
	char *command = TextDatumGetCString(argument);
	ErrorContextCallback context = {error_context_stack, show_error_in_sql, command};
	List *statements;
	ListCell *cell;

	error_context_stack = &context;
	statements = raw_parser(command, RAW_PARSE_DEFAULT);
	error_context_stack = context.previous;

	if (statements == NIL)
		ereport(ERROR, (errcode(ERRCODE_INVALID_PARAMETER_VALUE),
						errmsg("the command of a task must have at least one statement")));
	foreach(cell, statements)
	{
		Node *statement = lfirst_node(RawStmt, cell)->stmt;

		if (IsA(statement, TransactionStmt))
			ereport(ERROR, (errcode(ERRCODE_FEATURE_NOT_SUPPORTED),
							errmsg("the command of a task cannot control its transaction"),
							errdetail("All its statements run in one transaction.")));
		if (IsA(statement, CopyStmt) && ((CopyStmt *) statement)->filename == NULL)
			ereport(ERROR, (errcode(ERRCODE_FEATURE_NOT_SUPPORTED),
							errmsg("the command of a task cannot COPY from or to a client")));
	}
	return command;
}

static char *
store_streams(Datum argument)
{
	List *relids = relation_array_to_list(DatumGetArrayTypeP(argument), "when_streams");
	ListCell *cell;

	foreach(cell, relids)
		consumer_lock_stream(lfirst_oid(cell), false);
	return references_store(REFERENCE_STREAM, relids);
}

static char *
show_streams(const char *stored)
{
	return references_show(REFERENCE_STREAM, stored);
}

static char *
store_predecessors(Datum argument)
{
	List *relids = NIL;
	ListCell *cell;

	foreach(cell, text_array_to_list(DatumGetArrayTypeP(argument), "after"))
	{
		List *name = textToQualifiedNameList(cstring_to_text(lfirst(cell)));
		Job *job = job_find_by_name(NULL, makeRangeVarFromNameList(name), false);

		if (!relation_is_usable(job->def.relid))
			ereport(ERROR, (errcode(ERRCODE_INSUFFICIENT_PRIVILEGE),
							errmsg("permission denied for %s", job_description(job)),
							errhint("Its owner can GRANT SELECT on it.")));
		relids = lappend_oid(relids, job->def.relid);
	}
	return references_store(REFERENCE_JOB, relids);
}

static char *
show_predecessors(const char *stored)
{
	return references_show(REFERENCE_JOB, stored);
}

static char *
store_isolation(Datum argument)
{
	int level = option_parse("isolation", isolation_levels, TextDatumGetCString(argument));

	return pstrdup(option_name(isolation_levels, level));
}

static bool
changes_predecessors(const Job *task, const Job *old)
{
	return job_setting(task, "after") != NULL &&
		   (old == NULL || !job_same_setting(task, old, "after"));
}

static void
refuse_cycle(const Job *task, const Job *old)
{
	List *reached = list_make1(unconstify(Job *, task));
	List *relids = NIL;
	ListCell *cell;

	if (!changes_predecessors(task, old))
		return;

	/* Two transactions could each make half of a cycle. */
	LockDatabaseObject(RelationRelationId, extension_relation(TABLE_JOB_STATES),
					   JOB_LOCK_DEFINITION, ExclusiveLock);
	for (int i = 0; i < list_length(reached); i++)
		foreach(cell, task_predecessors(list_nth(reached, i)))
		{
			const Reference *reference = lfirst(cell);
			Job *predecessor = job_by_relid(reference->relid);

			/* A new task takes the place of a dropped one of its name. */
			if (reference->relid == task->def.relid ||
				(predecessor == NULL && relation_named(reference->name) == task->def.relid))
				ereport(ERROR, (errcode(ERRCODE_INVALID_OBJECT_DEFINITION),
								errmsg("%s would run after itself", job_description(task)),
								i > 0 ? errdetail("The cycle leads through %s.",
												  job_description(list_nth(reached, i)))
									  : 0));
			if (predecessor != NULL && !list_member_oid(relids, reference->relid))
			{
				relids = lappend_oid(relids, reference->relid);
				reached = lappend(reached, predecessor);
			}
		}
}

/* health */

/* When the first of the task's last few runs began, if they all succeeded; otherwise 0. */
static TimestampTz
start_of_last_successes(const Job *task)
{
	List *runs = past_run_list_last(task->def.relid, RUNS_WITHOUT_CONSUMING);
	ListCell *cell;

	foreach(cell, runs)
		if (((PastRun *) lfirst(cell))->error != NULL)
			return 0;
	return list_length(runs) < RUNS_WITHOUT_CONSUMING ? 0 : ((PastRun *) llast(runs))->started_at;
}

/* A stream that was pending before those runs, and has not moved since, wakes the task forever. */
static void
check_consumption(Checkup *checkup, const Job *task)
{
	List *streams = job_is_paused(task) ? NIL : task_streams(task);
	TimestampTz since = streams == NIL ? 0 : start_of_last_successes(task);
	ListCell *cell;

	foreach(cell, since == 0 ? NIL : streams)
	{
		StreamDef *stream = stream_def_by_relid(((Reference *) lfirst(cell))->relid);
		TimestampTz oldest =
			stream == NULL ? 0 : stream_status(stream, checkup->statuses).oldest_change;

		if (oldest != 0 && oldest < since && stream_consumed_at(stream) < since)
			health_report(checkup, SEVERITY_WARNING, shown_name(task->def.relid),
						  psprintf("The task is woken by stream %s, but does not consume it.",
								   shown_name(stream->relid)),
						  "Read the stream in an INSERT, UPDATE, DELETE or MERGE, or call "
						  "table_stream.advance_stream().  A plain SELECT only looks.");
	}
}

const JobKind task_kind = {
	.name = "task",
	.creator = "create_task",
	.settings =
		(const JobSetting[]){
			{"command", .required = true, .is_private = true, .store = store_command},
			{"run_interval"},
			{"when_streams", .store = store_streams, .show = show_streams},
			{"after", .store = store_predecessors, .show = show_predecessors},
			{"timeout", "01:00:00"},
			{"paused", "f"},
			{"isolation", "read committed", .store = store_isolation},
			{NULL},
		},
	.interval = "run_interval",
	.run = run_task,
	.runs_on_events = task_runs_on_events,
	.is_ready = task_is_ready,
	.validate = refuse_cycle,
	.check = check_consumption,
};

/* The SQL functions */

/* What the predecessors did before they were named does not count. */
static void
store_task(Job *task, const Job *old)
{
	JobState state;

	job_store(task, old);
	if (!changes_predecessors(task, old))
		return;
	job_lock(task->def.relid, true);
	job_state_fetch(task->def.relid, &state);
	state.memory = count_successes(task, state.memory, NULL);
	job_state_store(&state);
}

PG_FUNCTION_INFO_V1(table_stream_create_task);
Datum
table_stream_create_task(PG_FUNCTION_ARGS)
{
	JobRequest request = job_request(&task_kind, fcinfo);

	if (request.existing != NULL && request.if_not_exists)
		job_keep_existing(&request, (const char *const[]){NULL});
	else
	{
		if (request.existing == NULL)
			job_create_relation(&request);
		store_task(request.job, request.existing);
	}
	PG_RETURN_OID(request.job->def.relid);
}

PG_FUNCTION_INFO_V1(table_stream_alter_task);
Datum
table_stream_alter_task(PG_FUNCTION_ARGS)
{
	Job *task = job_named_in_call(&task_kind, fcinfo, false);

	store_task(job_altered(task, fcinfo), task);
	PG_RETURN_VOID();
}

void
warn_of_successors(const Job *job)
{
	ListCell *task;
	ListCell *cell;

	foreach(task, job_list(&task_kind))
		foreach(cell, task_predecessors(lfirst(task)))
			if (((Reference *) lfirst(cell))->relid == job->def.relid)
				ereport(WARNING,
						(errmsg("%s runs after %s, and will fail without it",
								job_description(lfirst(task)), job_description(job)),
						 errhint("Create it again, or change the other with alter_task().")));
}

PG_FUNCTION_INFO_V1(table_stream_drop_task);
Datum
table_stream_drop_task(PG_FUNCTION_ARGS)
{
	return job_drop(&task_kind, fcinfo);
}

PG_FUNCTION_INFO_V1(table_stream_run_task);
Datum
table_stream_run_task(PG_FUNCTION_ARGS)
{
	job_run_now(job_locked_in_call(&task_kind, fcinfo), &(JobRun){0});
	PG_RETURN_VOID();
}
