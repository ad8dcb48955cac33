/*
 * dynamic.c
 *		Dynamic tables, as a kind of job.
 */
#include "postgres.h"

#include "catalog/pg_class.h"
#include "miscadmin.h"
#include "utils/builtins.h"
#include "utils/lsyscache.h"
#include "utils/timestamp.h"

#include "base/options.h"
#include "base/system.h"
#include "dynamic/chain.h"
#include "dynamic/dynamic.h"
#include "dynamic/show.h"
#include "dynamic/state_relations.h"
#include "jobs/run.h"
#include "stream/health.h"

const OptionValue refresh_modes[] = {
	{"auto", REFRESH_AUTO},
	{"incremental", REFRESH_INCREMENTAL},
	{"full", REFRESH_FULL},
	{NULL, 0},
};

static char *
store_refresh_mode(Datum argument)
{
	return pstrdup(option_name(
		refresh_modes, option_parse("refresh_mode", refresh_modes, TextDatumGetCString(argument))));
}

static void
validate_dynamic_table(const Job *job, const Job *old)
{
	if (job_setting(job, "max_staleness") != NULL && job_duration(job, "max_staleness") <= 0)
		ereport(ERROR, (errcode(ERRCODE_INVALID_PARAMETER_VALUE),
						errmsg("max_staleness must be greater than zero")));
}

/* After pg_upgrade, nothing makes the companions depend on the table until its next refresh. */
static void
forget_dynamic_table(const Job *job)
{
	drop_companions(job, NIL, true);
	refresh_state_delete(job->def.relid);
}

static void
check_staleness(Checkup *checkup, const Job *job)
{
	const char *limit = job_setting(job, "max_staleness");
	const char *name = shown_name(job->def.relid);
	RefreshState state;

	if (limit == NULL)
		return;
	refresh_state_fetch(job->def.relid, &state);
	if (state.oldest_input == 0)
		health_report(
			checkup, SEVERITY_ERROR, name,
			psprintf("Its staleness is unknown, and may be past its max_staleness of %s.", limit),
			"Refresh it and the dynamic tables that it reads.");
	else if (GetCurrentTimestamp() - state.oldest_input > job_duration(job, "max_staleness"))
		health_report(
			checkup, SEVERITY_ERROR, name,
			psprintf("Its rows are as of %s, which is past its max_staleness of %s.",
					 timestamptz_to_str(state.oldest_input), limit),
			state.oldest_input < state.data_timestamp
				? "A dynamic table that it reads is behind. Resume that, or refresh it more often."
				: "Resume it if it is paused, mend it if it fails, or refresh it more often.");
}

const JobKind dynamic_table_kind = {
	.name = "dynamic table",
	.creator = "create_dynamic_table",
	.settings =
		(const JobSetting[]){
			{"query", .required = true, .is_private = true},
			{"refresh_interval"},
			{"refresh_mode", "auto", .store = store_refresh_mode},
			{"paused", "f"},
			{"frozen", .is_private = true},
			{"max_staleness"},
			{NULL},
		},
	.interval = "refresh_interval",
	.run = chain_run,
	.public_detail = public_refresh_detail,
	.validate = validate_dynamic_table,
	.dropped = forget_dynamic_table,
	.check = check_staleness,
};

Job *
dynamic_table_by_relid(Oid relid)
{
	return get_rel_relkind(relid) == RELKIND_RELATION ? job_of_kind(&dynamic_table_kind, relid)
													  : NULL;
}

void
call_as_owner(const Job *job, void (*function)(void *), void *argument)
{
	if (relation_owner(job->def.relid) == GetUserId())
		function(argument);
	else
		job_act(job, function, argument);
}

void
check_dynamic_tables(Checkup *checkup)
{
	ListCell *cell;

	foreach(cell, orphaned_companions(job_list(&dynamic_table_kind)))
		if (relation_is_visible(lfirst_oid(cell)))
			health_report(checkup, SEVERITY_WARNING, shown_name(lfirst_oid(cell)),
						  "It was restored without the dynamic table that it belongs to.",
						  "Drop it.");
}
