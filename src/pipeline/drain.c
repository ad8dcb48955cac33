/*
 * drain.c
 *		drain(), which runs the caller's jobs until nothing is pending.
 *
 * It goes through the jobs in dependency order, and does so again until a whole round finds no
 * work.  More than one round is needed if the pipeline has a cycle, or if a job writes to a table
 * in a way that the graph does not show, as through a function or a trigger.
 *
 * A job that has streams, or a task that waits for other jobs, can tell whether it has work, and is
 * asked in every round.  Any other job is "blind": it can only run and see.  So it runs in the
 * first round, and later only if another job may have given it work.
 */
#include "postgres.h"

#include "executor/spi.h"
#include "miscadmin.h"
#include "utils/guc.h"
#include "utils/memutils.h"
#include "utils/snapmgr.h"
#include "utils/timestamp.h"

#include "base/backend.h"
#include "base/values.h"
#include "decoding/await.h"
#include "dynamic/dynamic.h"
#include "jobs/task.h"
#include "jobs/turn.h"
#include "pipeline/pipeline.h"
#include "pipeline/status.h"
#include "sink/sink.h"

/* The pause after a round in which every job with work had to wait, as for a lock. */
#define NAP_MS 20

/* The pause before a job runs again that could not get further, as with a file that is too new. */
#define WAITING_PAUSE USECS_PER_SEC

/* How long one round waits for logical capture, at most. */
#define DECODING_WAIT "500ms"

#define LONGEST_TIMEOUT (1000.0 * DAYS_PER_YEAR * USECS_PER_DAY)

/* What drain() knows of a job. */
typedef struct Step
{
	const Part *part;
	char *description;
	bool is_blind;
	bool must_run;	 /* in the next round, whether or not it knows of work */
	bool is_pending; /* its last turn did work, or left some */
	int64 successes; /* as last seen, which tells of runs by the scheduler too */
	TimestampTz not_before;
	Bitmapset *downstream; /* the numbers of all Parts that it leads to */
	bool follows_full;	   /* it is a blind dynamic table, or downstream of one */
} Step;

/* The error of the last turn, in that turn's memory context. */
static const ErrorData *failure;

static void
keep_failure(const ErrorData *error)
{
	failure = error;
}

/* Planning */

static Bitmapset *
add_downstream(Bitmapset *reached, const Part *part)
{
	ListCell *cell;

	check_stack_depth();
	foreach(cell, part->downstream)
		if (!bms_is_member(((Part *) lfirst(cell))->number, reached))
			reached = add_downstream(bms_add_member(reached, ((Part *) lfirst(cell))->number),
									 lfirst(cell));
	return reached;
}

static bool
is_blind(const Job *job)
{
	if (job->kind == &task_kind)
		return !task_kind.runs_on_events(job);
	return job->kind != &sink_kind && job_streams(job) == NIL;
}

/* A dynamic table without streams is refreshed in full, and so has work whenever it runs. */
static bool
is_always_full(const Step *step)
{
	return step->is_blind && step->part->job->kind == &dynamic_table_kind;
}

/* A task without any condition runs only by run_task().  Every other job is brought up to date. */
static bool
takes_part(const Job *job)
{
	return job != NULL && job_is_owned(job) && !job_is_paused(job) &&
		   (job->kind != &task_kind || job_is_scheduled(job));
}

static List *
plan_steps(void)
{
	Bitmapset *follow_full = NULL;
	List *steps = NIL;
	ListCell *cell;

	foreach(cell, pipeline_parts())
	{
		const Part *part = lfirst(cell);
		Step *step;

		if (!takes_part(part->job))
			continue;
		step = palloc(sizeof(Step));
		*step = (Step){part,
					   job_description(part->job),
					   is_blind(part->job),
					   .must_run = true,
					   .successes = job_state_successes(part->relid, NULL),
					   .downstream = add_downstream(NULL, part)};
		if (is_always_full(step))
			follow_full =
				bms_add_member(bms_add_members(follow_full, step->downstream), part->number);
		steps = lappend(steps, step);
	}
	foreach(cell, steps)
		((Step *) lfirst(cell))->follows_full =
			bms_is_member(((Step *) lfirst(cell))->part->number, follow_full);
	return steps;
}

/* Running */

/* A task may call copy_to(), and two servers may name the same place. */
static bool
may_write_outside(const Job *job)
{
	return job->kind == &task_kind ||
		   (job->kind == &sink_kind && job_setting(job, "server") != NULL);
}

/*
 * Whether the worker may have given work to a blind job.  A job can write to more than the graph
 * shows, so this also holds for a table with full refreshes, and for a job that reads from outside.
 * The exceptions are the workers that such a job has set off.  Otherwise a query like
 * "SELECT now()", or a pipe from a busy topic, would never come to rest.
 */
static bool
may_have_fed(const Step *worker, const Step *step)
{
	if (bms_is_member(step->part->number, worker->downstream))
		return true;
	if (is_always_full(step))
		return !worker->follows_full;
	return may_write_outside(worker->part->job) &&
		   !bms_is_member(worker->part->number, step->downstream);
}

/* A task that has only an interval is never run again. */
static void
wake_blind_jobs(List *steps, const Step *worker)
{
	ListCell *cell;

	foreach(cell, steps)
	{
		Step *step = lfirst(cell);

		if (step->is_blind && step != worker && step->part->job->kind != &task_kind &&
			may_have_fed(worker, step))
			step->must_run = true;
	}
}

/* A job's own check of its streams does not wait for logical capture.  Returns false if it must. */
static bool
changes_have_arrived(const Job *job)
{
	int guc_level = NewGUCNestLevel();
	bool all = true;
	ListCell *cell;

	set_for_now("table_stream.decoding_timeout", DECODING_WAIT);
	foreach(cell, job_streams(job))
	{
		Source *source = source_by_id(((StreamDef *) lfirst(cell))->source);

		all = all && (source == NULL || await_changes_quietly(source, NULL));
	}
	AtEOXact_GUC(true, guc_level);
	return all;
}

static bool
has_finished(const Step *step)
{
	return !step->is_pending && !step->must_run;
}

/* Whether a job that leads to this one is still at work.  One in a cycle with it does not count. */
static bool
upstream_is_at_work(List *steps, const Step *step)
{
	ListCell *cell;

	foreach(cell, steps)
	{
		const Step *other = lfirst(cell);

		if (!has_finished(other) && bms_is_member(step->part->number, other->downstream) &&
			!bms_is_member(other->part->number, step->downstream))
			return true;
	}
	return false;
}

typedef enum Verdict
{
	VERDICT_SKIP,
	VERDICT_WAIT,
	VERDICT_TURN
} Verdict;

/* The turn of a task or a sink finds out for itself whether it has work. */
static Verdict
judge(List *steps, const Step *step)
{
	const Job *job = step->part->job;
	Verdict verdict = VERDICT_TURN;

	if (GetCurrentTimestamp() < step->not_before)
		return VERDICT_WAIT;
	if (step->is_blind && !step->must_run)
		return VERDICT_SKIP;

	/* A task that runs only once must see all that comes from upstream. */
	if (step->is_blind)
		return job->kind == &task_kind && upstream_is_at_work(steps, step) ? VERDICT_WAIT
																		   : VERDICT_TURN;

	PushActiveSnapshot(GetTransactionSnapshot());
	if (!changes_have_arrived(job))
		verdict = VERDICT_WAIT;
	else if (!step->must_run && job->kind == &dynamic_table_kind && !job_status(job, NULL).has_work)
		verdict = VERDICT_SKIP;
	PopActiveSnapshot();

	/* A turn sets its isolation level, which takes a transaction without a snapshot. */
	SPI_commit();
	return verdict;
}

/* Returns whether the job has done work, by this turn or in another process. */
static bool
take_step(List *steps, Step *step, const Host *host)
{
	Verdict verdict = judge(steps, step);
	Turn turn = {step->part->relid};
	int64 successes = step->successes;
	bool worked;

	if (verdict == VERDICT_TURN)
	{
		failure = NULL;
		take_turn(&turn, host);
		if (failure != NULL)
			report_failure(ERROR, step->description, failure);
		step->must_run = turn.busy || turn.more || turn.waiting;
		if (turn.waiting && !turn.more)
			step->not_before = GetCurrentTimestamp() + WAITING_PAUSE;
	}
	if (!step->is_blind)
		step->successes = job_state_successes(step->part->relid, NULL);
	worked = (turn.started && !turn.idle && !turn.busy) || step->successes != successes;
	step->is_pending = worked || verdict == VERDICT_WAIT;
	return worked;
}

static void
report_timeout(List *steps)
{
	StringInfoData names;
	ListCell *cell;

	initStringInfo(&names);
	foreach(cell, steps)
		if (!has_finished(lfirst(cell)))
			appendStringInfo(&names, "%s%s", names.len > 0 ? ", " : "",
							 ((Step *) lfirst(cell))->description);
	ereport(
		ERROR,
		(errcode(ERRCODE_QUERY_CANCELED), errmsg("canceling drain() due to its timeout"),
		 names.len > 0 ? errdetail("These jobs have not finished: %s.", names.data) : 0,
		 errhint(
			 "Raise the timeout, stop the writers, or look for a task that does not consume its stream.")));
}

static bool
all_have_finished(List *steps)
{
	ListCell *cell;

	foreach(cell, steps)
		if (!has_finished(lfirst(cell)))
			return false;
	return true;
}

static void
run_round(List *steps, const Host *host, MemoryContext scratch)
{
	MemoryContext caller = CurrentMemoryContext;
	bool any_worked = false;
	ListCell *cell;

	foreach(cell, steps)
	{
		CHECK_FOR_INTERRUPTS();
		if (GetCurrentTimestamp() >= host->deadline)
			report_timeout(steps);
		MemoryContextSwitchTo(scratch);
		if (take_step(steps, lfirst(cell), host))
		{
			wake_blind_jobs(steps, lfirst(cell));
			any_worked = true;
		}
		MemoryContextSwitchTo(caller);
		MemoryContextReset(scratch);
	}
	if (!any_worked && !all_have_finished(steps))
		nap(NAP_MS);
}

PG_FUNCTION_INFO_V1(table_stream_drain);
Datum
table_stream_drain(PG_FUNCTION_ARGS)
{
	double timeout =
		interval_microseconds(DatumGetIntervalP(required_argument(fcinfo, 0, "timeout")));
	Host host = {SPI_commit, .lock_timeout = "1s", .run_failed = keep_failure};
	MemoryContext scratch;
	List *steps;

	if (timeout <= 0)
		ereport(ERROR, (errcode(ERRCODE_INVALID_PARAMETER_VALUE),
						errmsg("timeout must be greater than zero")));
	require_own_transaction(fcinfo, "drain()");
	host.deadline = GetCurrentTimestamp() + (int64) Min(timeout, LONGEST_TIMEOUT);

	SPI_connect_ext(SPI_OPT_NONATOMIC);
	scratch =
		AllocSetContextCreate(CurrentMemoryContext, "table_stream run", ALLOCSET_DEFAULT_SIZES);
	steps = plan_steps();
	SPI_commit();
	while (!all_have_finished(steps))
		run_round(steps, &host, scratch);
	SPI_finish();
	PG_RETURN_VOID();
}
