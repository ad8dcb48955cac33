/*
 * job.h
 *		A job is anything that runs by itself, such as a task or a pipe. This header says what all
 *		jobs have in common, and how another folder adds a kind of job.
 *
 * A run holds the job's lock, so two runs of one job never overlap. It acts as the job's owner, has
 * the settings that the job was created with, and is canceled at the job's timeout.
 *
 * A scheduled run is one transaction, which takes place in a background worker, in run_due() or in
 * drain(). If it fails, the error is recorded, and the job waits for a while before it is retried.
 * We call that wait its back-off.
 */
#ifndef TABLE_STREAM_JOB_H
#define TABLE_STREAM_JOB_H

#include "datatype/timestamp.h"
#include "fmgr.h"
#include "nodes/primnodes.h"
#include "utils/jsonb.h"

#include "catalog/job_def.h"
#include "catalog/job_state.h"
#include "shmem/wakeup.h"
#include "stream/health.h"

typedef struct JobKind JobKind;

typedef struct Job
{
	const JobKind *kind;
	JobDef def;
} Job;

/*
 * A setting is an argument of the kind's create_* and alter_* functions.  Its value is stored as
 * text in the job's definition, under the argument's name.  If a kind has settings called "paused",
 * "timeout" or "isolation", the code in this folder gives them their meaning.
 */
typedef struct JobSetting
{
	const char *name;
	const char *default_value; /* as the type prints it; NULL if none */
	bool required;
	bool is_private; /* it can hold SQL or data, so the views keep it from pg_monitor */

	/*
	 * These are optional, for a value that cannot be stored as its type prints it, such as a
	 * regclass.  "store" turns the argument into the text to store, and may raise an error for it.
	 * "show" turns the stored text back into the text of an argument.
	 */
	char *(*store)(Datum argument);
	char *(*show)(const char *stored);
} JobSetting;

/* What the caller of a run and the job's kind tell each other. */
typedef struct JobRun
{
	bool scheduled; /* it is a turn, with a transaction of its own, and not a run by hand */
	void *argument; /* from the caller of job_run_now() */
	bool for_call;	/* a worker runs it for a call that another process has made */

	/* Set by the kind. */
	bool idle;	   /* there was nothing to do, so leave no history and write nothing */
	bool more;	   /* work is left, so do not wait for the interval */
	bool waiting;  /* work is left, but another run at once would not get further */
	Jsonb *detail; /* for the history */
	Jsonb *memory; /* if set, replaces that of the JobState */

	/*
	 * A scheduled run may set this instead of raising the error.  The run then counts as failed,
	 * but the work that it did before the error is committed.
	 */
	ErrorData *error;
} JobRun;

struct JobKind
{
	const char *name;			/* in messages, and stored: "dynamic table" */
	const char *creator;		/* "create_dynamic_table" */
	const JobSetting *settings; /* ends with a NULL name */
	const char *interval;		/* the setting that holds the time between runs */
	bool keeps_context; /* the history keeps an error's context, which says where bad input is */

	void (*run)(const Job *job, JobRun *run);

	/* The remaining callbacks are optional. */

	/* Whether the job runs by itself although it has no interval. */
	bool (*runs_on_events)(const Job *job);

	/*
	 * Whether the job has something to do, once its interval has passed.  This runs as the owner,
	 * in a subtransaction that is rolled back.  It must not take the transaction's snapshot,
	 * because the run may need a later one.  So that no commit is missed, it first subscribes to
	 * the cues that could make it true (see shmem/wakeup.h), and only then looks.
	 */
	bool (*is_ready)(const Job *job, CueSet *cues);

	/* Returns a run's detail without what only the owner may see, such as the text of an error. */
	Jsonb *(*public_detail)(Jsonb *detail);

	/* Brings the names in a definition that has just been read up to date.  Locks nothing. */
	void (*follow_renames)(Job *job);

	/* Refuses a definition that is about to be stored.  "old" is NULL for a new job. */
	void (*validate)(const Job *job, const Job *old);

	/* Called at the end of any command that has dropped the job's relation, even by CASCADE. */
	void (*dropped)(const Job *job);

	/* Adds the kind's own rows about a job to the view "health". */
	void (*check)(Checkup *checkup, const Job *job);
};

/* Registers a kind.  _PG_init() calls this for each. */
extern void job_add_kind(const JobKind *kind);

/* Returns NULL if there is no such kind. */
extern const JobKind *job_kind_named(const char *name);

/* Returns NULL if the relation is not a job. */
extern Job *job_by_relid(Oid relid);

/* The same, but it also returns NULL for a job of another kind. */
extern Job *job_of_kind(const JobKind *kind, Oid relid);

/* The jobs of a kind, or of all kinds if that is NULL, in OID order. */
extern List *job_list(const JobKind *kind);

/* The kind and the name, for messages: task "nightly". */
extern char *job_description(const Job *job);

/* Returns the text of a setting, or its default if none is stored.  The result may be NULL. */
extern const char *job_setting(const Job *job, const char *name);
extern bool job_same_setting(const Job *a, const Job *b, const char *name);

/* Changes a setting in memory.  NULL makes the setting NULL, even if it has a default. */
extern void job_set(Job *job, const JobSetting *setting, const char *value);

/* The relation that a setting is bound to (see job_binding.h).  Its having been dropped is an
 * error. */
extern Oid job_require_relation(const Job *job, const char *setting);

/* The name of the function that alters the job, for hints: "alter_task". */
extern char *job_alterer(const Job *job);

/* These return a setting of type interval in microseconds, or 0 if it is NULL. */
extern int64 job_duration(const Job *job, const char *name);
extern int64 job_interval(const Job *job);
extern int64 job_timeout(const Job *job);

/* Whether this database is a copy in which the job has not been resumed. */
extern bool job_awaits_resume(const Job *job);

/* The option that pause_all() sets in a definition.  It leaves the setting "paused" alone. */
#define HELD_OPTION "held"
extern bool job_is_held(const Job *job);

/* Whether it is paused by its own setting, by pause_all(), or because the database is a copy. */
extern bool job_is_paused(const Job *job);

/* Whether the job has an interval or waits for events, and so runs by itself unless paused. */
extern bool job_is_scheduled(const Job *job);

/*
 * These lock the job's relation so that it cannot be dropped.  They raise an error unless it is a
 * job of that kind and the current user owns it.  The second takes the name from the first argument
 * of an SQL function.  With missing_ok, it gives a NOTICE and returns NULL if there is no such
 * name.
 */
extern Job *job_open(const JobKind *kind, Oid relid);
extern Job *job_named_in_call(const JobKind *kind, FunctionCallInfo fcinfo, bool missing_ok);

/* The same without the check of ownership.  A NULL kind accepts any job. */
extern Job *job_find_by_name(const JobKind *kind, RangeVar *name, bool missing_ok);

/* Whether the current user owns the job, or has the privileges of its owner. */
extern bool job_is_owned(const Job *job);

#endif
