/*
 * dynamic.h
 *		Makes dynamic tables a kind of job, so that they share the scheduler, the history and the
 *		commands of all jobs.
 */
#ifndef TABLE_STREAM_DYNAMIC_DYNAMIC_H
#define TABLE_STREAM_DYNAMIC_DYNAMIC_H

#include "base/options.h"
#include "ddl/events.h"
#include "jobs/job.h"

extern const JobKind dynamic_table_kind;
extern const OptionValue refresh_modes[];

/* Adds the streams and state tables that have lost their dynamic table to the view "health". */
extern void check_dynamic_tables(Checkup *checkup);

/* Returns the table's job, or NULL if the relation is not a dynamic table. */
extern Job *dynamic_table_by_relid(Oid relid);

/*
 * Calls a function as the table's owner: directly if that is the current user, and otherwise by
 * job_act().  Whatever parses, inspects or translates the stored query or frozen condition needs
 * this.  Parsing a literal can run a domain's checks, and simplifying runs immutable functions.
 */
extern void call_as_owner(const Job *job, void (*function)(void *), void *argument);

/* follow.c */
extern const DdlListener dynamic_ddl_listener;

/*
 * Runs ALTER TABLE with these actions on a dynamic table.  It bypasses the check that stops users
 * from changing the table's columns.
 */
extern void alter_result_columns(Oid relid, const char *actions);

/*
 * Makes the next refresh full, and has it rebuild all state.  "relid" is a dynamic table or one of
 * its state tables.
 */
extern void distrust_table(Oid relid);

#endif
