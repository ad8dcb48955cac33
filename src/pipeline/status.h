/*
 * status.h
 *		How a job of any kind is doing: what the view "jobs", graph() and metrics() all show.
 */
#ifndef TABLE_STREAM_PIPELINE_STATUS_H
#define TABLE_STREAM_PIPELINE_STATUS_H

#include "jobs/job.h"
#include "stream/backlog.h"

/*
 * The job has dealt with all changes that were made before "current_as_of".  That is DT_NOEND if
 * nothing is pending, and 0 if it is unknown.
 */
typedef struct JobStatus
{
	JobState state;
	bool is_measured; /* it has streams in this database, which the next three describe */
	bool has_work;	  /* one of them is stale or holds changes */
	int64 pending_changes;
	int64 retained_bytes;
	TimestampTz current_as_of;
} JobStatus;

/* The StreamDefs whose changes the job is there to consume.  Locks nothing. */
extern List *job_streams(const Job *job);

/* The cache may be NULL. */
extern JobStatus job_status(const Job *job, StatusCache *cache);

#endif
