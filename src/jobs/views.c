/*
 * views.c
 *		The functions behind the views of every kind of job, and their rows in "health".
 *
 * An error's text can quote any value that the run has read.  So only a job's owner sees it, and
 * other roles get the SQLSTATE in its place.
 */
#include "postgres.h"

#include "foreign/foreign.h"
#include "funcapi.h"
#include "utils/timestamp.h"

#include "base/options.h"
#include "base/result.h"
#include "base/system.h"
#include "catalog/extension.h"
#include "catalog/job_binding.h"
#include "jobs/define.h"
#include "jobs/purge_job.h"
#include "jobs/run_due.h"
#include "jobs/views.h"
#include "stream/health.h"

/* How long a job may wait for run_due(), at the least, before "health" says so. */
#define RUN_DUE_PATIENCE (10 * USECS_PER_MINUTE)

List *
visible_jobs(const JobKind *kind)
{
	List *visible = NIL;
	ListCell *cell;

	extension_require();
	foreach(cell, job_list(kind))
		if (relation_is_visible(((Job *) lfirst(cell))->def.relid))
			visible = lappend(visible, lfirst(cell));
	return visible;
}

static List *
jobs_of_argument(FunctionCallInfo fcinfo)
{
	const JobKind *kind = job_kind_named(required_text_argument(fcinfo, 0, "kind"));

	return kind == NULL ? NIL : visible_jobs(kind);
}

static JsonbValue *
json_string(const char *text)
{
	JsonbValue *value = palloc(sizeof(JsonbValue));

	value->type = jbvString;
	value->val.string.val = unconstify(char *, text);
	value->val.string.len = (int) strlen(text);
	return value;
}

static Jsonb *
settings_of(const Job *job, bool private_too)
{
	JsonbParseState *state = NULL;

	pushJsonbValue(&state, WJB_BEGIN_OBJECT, NULL);
	for (const JobSetting *setting = job->kind->settings; setting->name != NULL; setting++)
	{
		const char *value = job_show_setting(job, setting);

		if (value == NULL || (setting->is_private && !private_too))
			continue;
		pushJsonbValue(&state, WJB_KEY, json_string(setting->name));
		pushJsonbValue(&state, WJB_VALUE, json_string(value));
	}
	return JsonbValueToJsonb(pushJsonbValue(&state, WJB_END_OBJECT, NULL));
}

const char *
job_state_name(const Job *job, const JobState *state)
{
	if (job_is_paused(job))
		return job_awaits_resume(job) ? "restored" : "paused";
	if (state->failures > 0)
		return "failing";
	return job_is_scheduled(job) ? "scheduled" : "manual";
}

/* A failure is the last run that the history has, unless another has just been recorded. */
const char *
job_shown_error(const Job *job, const JobState *state)
{
	const char *sqlstate;

	if (state->last_error == NULL || job_is_owned(job))
		return state->last_error;
	sqlstate = past_run_sqlstate(job->def.relid, state->runs);
	return sqlstate != NULL ? sqlstate : "";
}

PG_FUNCTION_INFO_V1(table_stream_list_jobs);
Datum
table_stream_list_jobs(PG_FUNCTION_ARGS)
{
	ListCell *cell;

	InitMaterializedSRF(fcinfo, 0);
	foreach(cell, jobs_of_argument(fcinfo))
	{
		Job *job = lfirst(cell);
		bool is_usable = relation_is_usable(job->def.relid);
		JobState state;

		job_state_fetch(job->def.relid, &state);
		RETURN_ROW(fcinfo, VALUE(ObjectIdGetDatum(job->def.relid)),
				   VALUE(ObjectIdGetDatum(relation_owner(job->def.relid))),
				   VALUE(JsonbPGetDatum(settings_of(job, is_usable))),
				   VALUE(BoolGetDatum(job_is_paused(job))),
				   text_or_null(job_state_name(job, &state)),
				   VALUE_IF(state.last_start != 0, TimestampTzGetDatum(state.last_start)),
				   VALUE(Int32GetDatum(state.failures)), text_or_null(job_shown_error(job, &state)),
				   text_or_null(is_usable ? job_definition(job) : NULL));
	}
	return (Datum) 0;
}

static void
return_runs(FunctionCallInfo fcinfo, const Job *job)
{
	bool is_owned = job_is_owned(job);
	ListCell *cell;

	foreach(cell, past_run_list(job->def.relid))
	{
		const PastRun *run = lfirst(cell);
		Interval duration = {.time = run->duration};
		Jsonb *detail = run->detail;

		if (!is_owned && detail != NULL && job->kind->public_detail != NULL)
			detail = job->kind->public_detail(detail);
		RETURN_ROW(fcinfo, VALUE(ObjectIdGetDatum(run->job)),
				   VALUE(TimestampTzGetDatum(run->started_at)), VALUE(IntervalPGetDatum(&duration)),
				   text_or_null(run->error == NULL ? "SUCCEEDED" : "FAILED"),
				   text_or_null(is_owned ? run->error : run->sqlstate), text_or_null(run->sqlstate),
				   VALUE_IF(detail != NULL, JsonbPGetDatum(detail)));
	}
}

PG_FUNCTION_INFO_V1(table_stream_list_runs);
Datum
table_stream_list_runs(PG_FUNCTION_ARGS)
{
	ListCell *cell;

	InitMaterializedSRF(fcinfo, 0);
	foreach(cell, jobs_of_argument(fcinfo))
		return_runs(fcinfo, lfirst(cell));
	return (Datum) 0;
}

/* health */

static bool
nothing_runs(const Job *job)
{
	return !workers_enabled() && GetCurrentTimestamp() - run_due_last_call() >
									 Max(RUN_DUE_PATIENCE, 2 * job_interval(job));
}

static void
check_failures(Checkup *checkup, const Job *job)
{
	JobState state;

	job_state_fetch(job->def.relid, &state);
	if (state.failures == 0)
		return;
	if (job_is_owned(job))
		health_report(checkup, SEVERITY_ERROR, shown_name(job->def.relid),
					  psprintf("The %s is failing: %s", job->kind->name, state.last_error),
					  job->kind == &purge_kind
						  ? "Remove the cause, and it will be retried."
						  : "Remove the cause, and it will be retried; or pause it.");
	else
		health_report(checkup, SEVERITY_ERROR, shown_name(job->def.relid),
					  psprintf("The %s is failing with SQLSTATE %s.", job->kind->name,
							   job_shown_error(job, &state)),
					  "Tell its owner, who can read the error.");
}

void
check_bound_relation(Checkup *checkup, const Job *job, const char *setting)
{
	if (!OidIsValid(job_bound_relation(&job->def, setting)))
		health_report(checkup, SEVERITY_ERROR, shown_name(job->def.relid),
					  psprintf("The %s's %s has been dropped.", job->kind->name, setting),
					  psprintf("Give it another with %s(), or drop it.", job_alterer(job)));
}

void
check_named_server(Checkup *checkup, const Job *job)
{
	const char *server = job_setting(job, "server");

	if (!OidIsValid(get_foreign_server_oid(server, true)))
		health_report(
			checkup, SEVERITY_ERROR, shown_name(job->def.relid),
			psprintf("The %s's server \"%s\" has been dropped.", job->kind->name, server),
			psprintf("Create it again under that name, or drop the %s.", job->kind->name));
}

static void
check_schedule(Checkup *checkup, const Job *job)
{
	const char *name = shown_name(job->def.relid);

	if (!job_is_scheduled(job))
		return;
	if (job_is_paused(job))
	{
		if (job_awaits_resume(job))
			health_report(
				checkup, SEVERITY_WARNING, name,
				psprintf("The %s is paused, because it was restored or copied.", job->kind->name),
				"Call table_stream.resume_restored().");
		return;
	}

	check_failures(checkup, job);
	if (nothing_runs(job))
		health_report(
			checkup, SEVERITY_WARNING, name, psprintf("Nothing runs the %s.", job->kind->name),
			"Add table_stream to shared_preload_libraries, or have cron call table_stream.run_due().");
}

/* One row tells of them all, since one call resumes them. */
static void
check_held_jobs(Checkup *checkup)
{
	int held = 0;
	ListCell *cell;

	foreach(cell, checkup->jobs)
		held += job_is_held(lfirst(cell));
	if (held > 0)
		health_report(
			checkup, SEVERITY_WARNING, EXTENSION_NAME ".jobs",
			psprintf("%d %s held by pause_all().", held, held == 1 ? "job is" : "jobs are"),
			"Call table_stream.resume_all() when the maintenance is over.");
}

static void
check_job(Checkup *checkup, void *object)
{
	const Job *job = object;

	check_schedule(checkup, job);
	if (job->kind->check != NULL)
		job->kind->check(checkup, job);
}

void
check_jobs(Checkup *checkup)
{
	Job *purge = purge_job();

	checkup->jobs = visible_jobs(NULL);
	health_check_each(checkup, checkup->jobs, check_job);
	check_held_jobs(checkup);
	if (purge != NULL && relation_is_visible(purge->def.relid))
		check_failures(checkup, purge);
}
