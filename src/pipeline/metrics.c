/*
 * metrics.c
 *		metrics(), which gives the state of streams and jobs in the text format of Prometheus.
 *
 * The format wants all samples of a metric together, so each metric has a buffer of its own.  The
 * label for an object is "name", because Prometheus itself sets one called "job".
 */
#include "postgres.h"

#include "commands/dbcommands.h"
#include "miscadmin.h"
#include "utils/builtins.h"
#include "utils/guc.h"
#include "utils/lsyscache.h"
#include "utils/memutils.h"
#include "utils/snapmgr.h"
#include "utils/timestamp.h"

#include "base/backend.h"
#include "binlog/size.h"
#include "catalog/extension.h"
#include "jobs/running.h"
#include "pipeline/status.h"
#include "stream/health.h"
#include "stream/views.h"

typedef enum Metric
{
	PROBLEMS,
	OBJECT_PROBLEMS,
	JOB_PAUSED,
	JOB_FAILURES,
	JOB_RUNS,
	JOB_LAST_RUN,
	JOB_RUNNING,
	JOB_STALENESS,
	JOB_PENDING,
	JOB_RETAINED,
	STREAM_DISABLED,
	STREAM_STALE,
	STREAM_PENDING,
	STREAM_PENDING_AGE,
	STREAM_RETAINED,
	BINLOG_BYTES,
	METRICS
} Metric;

static const struct
{
	const char *name;
	const char *help;
	bool is_counter;
} metrics[METRICS] = {
	[PROBLEMS] = {"problems", "Rows of the view health."},
	[OBJECT_PROBLEMS] = {"object_problems", "Rows of the view health about one object."},
	[JOB_PAUSED] = {"job_paused", "Whether the job is paused, for whatever reason."},
	[JOB_FAILURES] = {"job_failures", "Runs that have failed since the last success."},
	[JOB_RUNS] = {"job_runs_total", "Runs that found work or failed.", true},
	[JOB_LAST_RUN] = {"job_last_run_timestamp_seconds", "When the last of those runs began."},
	[JOB_RUNNING] = {"job_running_seconds", "How long the run in progress has taken, or 0."},
	[JOB_STALENESS] = {"job_staleness_seconds", "How far the job is behind its sources."},
	[JOB_PENDING] = {"job_pending_changes", "Changes that wait in the job's streams."},
	[JOB_RETAINED] = {"job_retained_bytes", "Size of the binlog that the job's streams keep."},
	[STREAM_DISABLED] = {"stream_disabled", "Whether the stream has lost its source."},
	[STREAM_STALE] = {"stream_stale", "Whether the stream has missed changes."},
	[STREAM_PENDING] = {"stream_pending_changes", "Changes that wait in the stream."},
	[STREAM_PENDING_AGE] = {"stream_pending_age_seconds", "Age of the oldest of those, or 0."},
	[STREAM_RETAINED] = {"stream_retained_bytes", "Size of the binlog that the stream keeps."},
	[BINLOG_BYTES] = {"binlog_bytes", "Size of the changes that are retained for the table."},
};

typedef struct Samples
{
	TimestampTz now;
	char *database;
	StatusCache *statuses;
	List *runs;			   /* those in progress */
	StringInfoData labels; /* of the object whose samples are being added */
	StringInfoData lines[METRICS];
} Samples;

static void
add_label(Samples *samples, const char *label, const char *value)
{
	StringInfo labels = &samples->labels;

	appendStringInfo(labels, "%s%s=\"", labels->len > 0 ? "," : "", label);
	for (const char *at = value; *at != '\0'; at++)
	{
		if (*at == '\\' || *at == '"' || *at == '\n')
			appendStringInfoChar(labels, '\\');
		appendStringInfoChar(labels, (char) (*at == '\n' ? 'n' : *at));
	}
	appendStringInfoChar(labels, '"');
}

/* Sets the labels for the samples that follow.  The name may be NULL. */
static void
begin_object(Samples *samples, const char *name)
{
	resetStringInfo(&samples->labels);
	add_label(samples, "database", samples->database);
	if (name != NULL)
		add_label(samples, "name", name);
}

static void
add_count(Samples *samples, Metric metric, int64 value)
{
	appendStringInfo(&samples->lines[metric], EXTENSION_NAME "_%s{%s} %lld\n", metrics[metric].name,
					 samples->labels.data, (long long) value);
}

static void
add_seconds(Samples *samples, Metric metric, int64 microseconds)
{
	appendStringInfo(&samples->lines[metric], EXTENSION_NAME "_%s{%s} %.3f\n", metrics[metric].name,
					 samples->labels.data, (double) microseconds / USECS_PER_SEC);
}

/* A time of 0 has the age 0. */
static void
add_age(Samples *samples, Metric metric, TimestampTz time)
{
	add_seconds(samples, metric, time == 0 || time > samples->now ? 0 : samples->now - time);
}

static int
compare_objects(const ListCell *a, const ListCell *b)
{
	return strcmp(((Problem *) lfirst(a))->object, ((Problem *) lfirst(b))->object);
}

/* The total is there even if it is 0, so that an alert can tell health from a failed scrape. */
static void
add_problems(Samples *samples, List *problems, const char *severity)
{
	List *alike = NIL;
	int count = 0;
	ListCell *cell;

	foreach(cell, problems)
		if (strcmp(((Problem *) lfirst(cell))->severity, severity) == 0)
			alike = lappend(alike, lfirst(cell));
	begin_object(samples, NULL);
	add_label(samples, "severity", severity);
	add_count(samples, PROBLEMS, list_length(alike));

	list_sort(alike, compare_objects);
	foreach(cell, alike)
	{
		count++;
		if (lnext(alike, cell) != NULL && compare_objects(cell, lnext(alike, cell)) == 0)
			continue;
		begin_object(samples, ((Problem *) lfirst(cell))->object);
		add_label(samples, "severity", severity);
		add_count(samples, OBJECT_PROBLEMS, count);
		count = 0;
	}
}

static void
add_job(Samples *samples, const void *object)
{
	const Job *job = object;
	const int64 epoch = (int64) (POSTGRES_EPOCH_JDATE - UNIX_EPOCH_JDATE) * USECS_PER_DAY;
	JobStatus status = job_status(job, samples->statuses);

	begin_object(samples, shown_name(job->def.relid));
	add_label(samples, "kind", job->kind->name);
	add_count(samples, JOB_PAUSED, job_is_paused(job));
	add_count(samples, JOB_FAILURES, status.state.failures);
	add_count(samples, JOB_RUNS, status.state.runs);
	if (status.state.last_start != 0)
		add_seconds(samples, JOB_LAST_RUN, epoch + status.state.last_start);
	add_age(samples, JOB_RUNNING, running_since(samples->runs, job->def.relid));
	if (status.current_as_of != 0)
		add_age(samples, JOB_STALENESS, status.current_as_of);
	if (!status.is_measured)
		return;
	add_count(samples, JOB_PENDING, status.pending_changes);
	add_count(samples, JOB_RETAINED, status.retained_bytes);
}

static void
add_stream(Samples *samples, const void *object)
{
	const StreamDef *stream = object;
	StreamStatus status;

	if (stream->internal)
		return;
	status = stream_status(stream, samples->statuses);
	begin_object(samples, shown_name(stream->relid));
	add_count(samples, STREAM_DISABLED, status.is_disabled);
	if (!status.is_measured)
		return;
	add_count(samples, STREAM_STALE, status.is_stale);
	add_count(samples, STREAM_PENDING, status.changes);
	add_age(samples, STREAM_PENDING_AGE, status.oldest_change);
	add_count(samples, STREAM_RETAINED, status.bytes);
}

static void
add_source(Samples *samples, const void *object)
{
	const Source *source = object;
	Snapshot latest;

	if (!source_is_visible(source))
		return;
	latest = register_latest_snapshot();
	begin_object(samples, shown_name(source->relid));
	add_count(samples, BINLOG_BYTES, binlog_size(source->id, latest).bytes);
	UnregisterSnapshot(latest);
}

/* The buffers of the samples stay in their own context, however they grow. */
static void
add_each(Samples *samples, List *objects, void (*add)(Samples *samples, const void *object))
{
	MemoryContext scratch =
		AllocSetContextCreate(CurrentMemoryContext, "table_stream metrics", ALLOCSET_DEFAULT_SIZES);
	MemoryContext caller = MemoryContextSwitchTo(scratch);
	ListCell *cell;

	foreach(cell, objects)
	{
		CHECK_FOR_INTERRUPTS();
		add(samples, lfirst(cell));
		MemoryContextReset(scratch);
	}
	MemoryContextSwitchTo(caller);
	MemoryContextDelete(scratch);
}

static void
gather(Samples *samples)
{
	Checkup *checkup = health_check_locally();

	samples->statuses = checkup->statuses;
	samples->runs = runs_in_progress();
	samples->now = GetCurrentTimestamp();
	add_problems(samples, checkup->problems, SEVERITY_ERROR);
	add_problems(samples, checkup->problems, SEVERITY_WARNING);
	add_each(samples, checkup->jobs, add_job);
	add_each(samples, checkup->streams, add_stream);
	add_each(samples, source_list(), add_source);
}

PG_FUNCTION_INFO_V1(table_stream_metrics);
Datum
table_stream_metrics(PG_FUNCTION_ARGS)
{
	Samples samples = {.database = get_database_name(MyDatabaseId)};
	int guc_level = NewGUCNestLevel();
	StringInfoData out;

	initStringInfo(&samples.labels);
	for (Metric metric = 0; metric < METRICS; metric++)
		initStringInfo(&samples.lines[metric]);

	/* Every name then has its schema, and a series is the same whichever session scrapes it. */
	set_for_now("search_path", "");
	gather(&samples);
	AtEOXact_GUC(true, guc_level);

	initStringInfo(&out);
	for (Metric metric = 0; metric < METRICS; metric++)
		if (samples.lines[metric].len > 0)
			appendStringInfo(
				&out, "# HELP " EXTENSION_NAME "_%s %s\n# TYPE " EXTENSION_NAME "_%s %s\n%s",
				metrics[metric].name, metrics[metric].help, metrics[metric].name,
				metrics[metric].is_counter ? "counter" : "gauge", samples.lines[metric].data);
	PG_RETURN_TEXT_P(cstring_to_text_with_len(out.data, out.len));
}
