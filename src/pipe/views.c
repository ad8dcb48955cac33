/*
 * views.c
 *		The view "pipe_offsets", and the rows of pipes in "health".
 */
#include "postgres.h"

#include "funcapi.h"
#include "utils/timestamp.h"

#include "compat.h"
#include "base/result.h"
#include "base/system.h"
#include "base/values.h"
#include "catalog/load_record.h"
#include "catalog/pipe_position.h"
#include "connect/kafka.h"
#include "jobs/run.h"
#include "jobs/views.h"
#include "load/tolerate.h"
#include "pipe/files.h"
#include "pipe/views.h"
#include "stream/health.h"

/* How long the view waits for each answer of a broker, in milliseconds. */
#define MAX_WAIT 2000

/* Over how many runs "health" counts rejected records. */
#define RECENT_RUNS 10

typedef struct Inquiry
{
	const Job *pipe;
	KafkaTopic topic; /* has no partitions if the brokers do not answer */
} Inquiry;

static void
ask_brokers(void *argument)
{
	Inquiry *inquiry = argument;
	Kafka *kafka =
		kafka_open(job_setting(inquiry->pipe, "server"), pipe_topic(inquiry->pipe), MAX_WAIT);

	kafka_close(kafka);
	inquiry->topic = kafka->topic;
}

static void
ask_as_owner(void *inquiry)
{
	job_act(((Inquiry *) inquiry)->pipe, ask_brokers, inquiry);
}

/* The ends come from the brokers, because a pipe that is stuck would not know its lag. */
PG_FUNCTION_INFO_V1(table_stream_list_pipe_offsets);
Datum
table_stream_list_pipe_offsets(PG_FUNCTION_ARGS)
{
	Job *pipe = job_of_kind(&pipe_kind, PG_GETARG_OID(0));
	Inquiry inquiry = {pipe};
	List *positions;
	ListCell *cell;

	InitMaterializedSRF(fcinfo, 0);
	if (pipe == NULL || pipe_topic(pipe) == NULL || !relation_is_visible(pipe->def.relid))
		return (Datum) 0;

	positions = pipe_position_list(pipe->def.id, pipe_topic(pipe));
	if (positions != NIL)
		(void) tolerate_any_error(ask_as_owner, &inquiry, CurrentMemoryContext);
	foreach(cell, positions)
	{
		const PipePosition *position = lfirst(cell);
		bool known = position->partition < inquiry.topic.partitions;

		RETURN_ROW(fcinfo, VALUE(Int32GetDatum(position->partition)),
				   VALUE(Int64GetDatum(position->next_offset)),
				   VALUE_IF(known, Int64GetDatum(inquiry.topic.end[position->partition])),
				   VALUE(TimestampTzGetDatum(position->moved_at)));
	}
	return (Datum) 0;
}

/* A dump of some schemas has the target's rows, but none of the extension's. */
static void
check_restored(Checkup *checkup, const Job *pipe, const char *name)
{
	LoadScope scope = {pipe_target(pipe), job_setting(pipe, "server")};

	if (pipe_topic(pipe) != NULL)
	{
		if (pipe_position_list(pipe->def.id, pipe_topic(pipe)) == NIL)
			health_report(
				checkup, SEVERITY_WARNING, name,
				"The pipe was restored without offsets, and will begin at its start_from.",
				"If its target already has rows, move it with seek_pipe() before it resumes.");
	}
	else if (pipe_ingest_mode(pipe) != INGEST_LIST_PURGE && loaded_files_present(&scope) == NIL)
		health_report(
			checkup, SEVERITY_WARNING, name,
			"The pipe was restored without a record of loaded files, and will load all that it finds.",
			"If its target already has their rows, empty it or move the files before the pipe resumes.");
}

/* The report ends with the first run that loads rows and rejects none. */
static void
check_rejections(Checkup *checkup, const Job *pipe, const char *name)
{
	int64 loaded = 0;
	int64 rejected = 0;
	ListCell *cell;

	foreach(cell, past_run_list_last(pipe->def.relid, RECENT_RUNS))
	{
		loaded += jsonb_integer(((PastRun *) lfirst(cell))->detail, "rows_loaded", 0);
		rejected += jsonb_integer(((PastRun *) lfirst(cell))->detail, "rows_rejected", 0);
		if (loaded > 0 && rejected == 0)
			return;
	}
	if (rejected > loaded)
		health_report(
			checkup, SEVERITY_WARNING, name,
			psprintf("The pipe has rejected %lld of the last %lld records.", (long long) rejected,
					 (long long) rejected + loaded),
			"See load_errors for the reasons, and mend the producer, the target or the transform.");
}

void
check_pipe(Checkup *checkup, const Job *pipe)
{
	const char *name = shown_name(pipe->def.relid);
	const char *problem = files_event_problem(pipe);

	check_bound_relation(checkup, pipe, "target");
	check_named_server(checkup, pipe);
	if (problem != NULL && !job_is_paused(pipe))
		health_report(
			checkup, SEVERITY_WARNING, name,
			job_is_owned(pipe)
				? psprintf("The pipe gets no events, and lists its volume instead: %s", problem)
				: "The pipe gets no events, and lists its volume instead.  Its owner can see why.",
			"Remove the cause, and it will watch again.");
	check_rejections(checkup, pipe, name);
	if (job_awaits_resume(pipe))
		check_restored(checkup, pipe, name);
}
