/*
 * status.c
 *		How a job of any kind is doing, and the view "jobs".
 */
#include "postgres.h"

#include "funcapi.h"
#include "utils/timestamp.h"

#include "base/result.h"
#include "catalog/job_binding.h"
#include "catalog/refresh_state.h"
#include "dynamic/dynamic.h"
#include "dynamic/state_relations.h"
#include "jobs/reference.h"
#include "jobs/running.h"
#include "jobs/task.h"
#include "jobs/views.h"
#include "pipeline/status.h"
#include "sink/sink.h"

static List *
append_stream(List *streams, Oid relid)
{
	StreamDef *stream = stream_def_by_relid(relid);

	return stream == NULL ? streams : lappend(streams, stream);
}

List *
job_streams(const Job *job)
{
	List *streams = NIL;
	ListCell *cell;

	if (job->kind == &dynamic_table_kind)
		return companion_streams(job);
	if (job->kind == &sink_kind)
		return append_stream(NIL, job_bound_relation(&job->def, "stream"));
	foreach(cell, job->kind == &task_kind ? task_streams(job) : NIL)
		streams = append_stream(streams, ((Reference *) lfirst(cell))->relid);
	return streams;
}

JobStatus
job_status(const Job *job, StatusCache *cache)
{
	List *streams = job_streams(job);
	JobStatus status = {.current_as_of = streams == NIL ? 0 : DT_NOEND};
	RefreshState refresh;
	ListCell *cell;

	job_state_fetch(job->def.relid, &status.state);
	foreach(cell, streams)
	{
		StreamStatus stream = stream_status(lfirst(cell), cache);

		status.is_measured |= stream.is_measured;
		status.has_work |= stream.is_stale || stream.holds_binlog;
		status.pending_changes += stream.changes;
		status.retained_bytes += stream.bytes;
		if (!stream.is_measured || stream.is_stale)
			status.current_as_of = 0;
		else if (stream.oldest_change != 0)
			status.current_as_of = Min(status.current_as_of, stream.oldest_change);
	}

	/* A dynamic table can also be behind because one that it reads is. */
	if (job->kind == &dynamic_table_kind)
		status.current_as_of =
			refresh_state_fetch(job->def.relid, &refresh) ? refresh.oldest_input : 0;
	return status;
}

PG_FUNCTION_INFO_V1(table_stream_list_job_status);
Datum
table_stream_list_job_status(PG_FUNCTION_ARGS)
{
	List *runs = runs_in_progress();
	ListCell *cell;

	InitMaterializedSRF(fcinfo, 0);
	foreach(cell, visible_jobs(NULL))
	{
		const Job *job = lfirst(cell);
		JobStatus status = job_status(job, NULL);
		TimestampTz since = running_since(runs, job->def.relid);
		TimestampTz last_run = status.state.last_start;

		RETURN_ROW(fcinfo, VALUE(ObjectIdGetDatum(job->def.relid)), text_or_null(job->kind->name),
				   text_or_null(job_state_name(job, &status.state)),
				   VALUE_IF(since != 0, TimestampTzGetDatum(since)),
				   VALUE_IF(status.current_as_of != 0, age_of(status.current_as_of)),
				   text_or_null(job_shown_error(job, &status.state)),
				   VALUE_IF(status.is_measured, Int64GetDatum(status.retained_bytes)),
				   VALUE_IF(status.is_measured, Int64GetDatum(status.pending_changes)),
				   VALUE_IF(last_run != 0, TimestampTzGetDatum(last_run)),
				   VALUE(Int32GetDatum(status.state.failures)),
				   VALUE(BoolGetDatum(job_is_held(job))),
				   VALUE(ObjectIdGetDatum(relation_owner(job->def.relid))));
	}
	return (Datum) 0;
}
