/*
 * views.h
 *		What the monitoring views show of jobs.
 */
#ifndef TABLE_STREAM_JOBS_VIEWS_H
#define TABLE_STREAM_JOBS_VIEWS_H

#include "jobs/job.h"

/* The jobs of a kind, or of all kinds if that is NULL, whose state the current user may see. */
extern List *visible_jobs(const JobKind *kind);

/* The column "state" of the views. */
extern const char *job_state_name(const Job *job, const JobState *state);

/* The column "last_error": the text for the job's owner, and the SQLSTATE for everyone else. */
extern const char *job_shown_error(const Job *job, const JobState *state);

/* Adds rows to the view "health". */
extern void check_jobs(Checkup *checkup);

/* For a kind's "check": each adds a row if what the job names has been dropped. */
extern void check_bound_relation(Checkup *checkup, const Job *job, const char *setting);
extern void check_named_server(Checkup *checkup, const Job *job);

#endif
