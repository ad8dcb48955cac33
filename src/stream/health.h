/*
 * health.h
 *		The view "health", and how the layers above this one add their checks to it.
 */
#ifndef TABLE_STREAM_HEALTH_H
#define TABLE_STREAM_HEALTH_H

#include "nodes/pg_list.h"

#include "stream/backlog.h"

/*
 * An error means that changes are being lost or cannot be read, or that work is not being done.  A
 * warning means that everything still works for now.
 */
#define SEVERITY_ERROR "error"
#define SEVERITY_WARNING "warning"

/* A row of the view. */
typedef struct Problem
{
	const char *severity;
	char *object;
	char *problem;
	char *remedy;
} Problem;

/* One round of checks.  It keeps what they have read, so that metrics() need not read it again. */
typedef struct Checkup
{
	MemoryContext context;
	List *problems;
	List *streams; /* those that the user may see */
	List *jobs;	   /* the same, once check_jobs() has run */
	StatusCache *statuses;
} Checkup;

extern void health_init(void);

/* For _PG_init().  The check reports only on objects that are visible to the current user. */
extern void health_add_check(void (*check)(Checkup *checkup));

/* The same for a check that connects to other servers. */
extern void health_add_remote_check(void (*check)(Checkup *checkup));

/* Runs the checks that ask no other server. */
extern Checkup *health_check_locally(void);

/* Calls a function for each member of a list, and frees what it has allocated after each. */
extern void health_check_each(Checkup *checkup, List *objects,
							  void (*check)(Checkup *checkup, void *object));

extern void health_report(Checkup *checkup, const char *severity, const char *object,
						  const char *problem, const char *remedy);

/* Returns a relation's name as regclass shows it. */
extern char *shown_name(Oid relid);

/* The StreamStates that were restored without their streams. */
extern List *orphaned_stream_states(void);

#endif
