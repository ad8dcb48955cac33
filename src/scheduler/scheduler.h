/*
 * scheduler.h
 *		Sets up the scheduler's settings, its services and, if the library is being preloaded, the
 *		launcher. A service is work that a database needs beside its jobs, such as logical capture.
 */
#ifndef TABLE_STREAM_SCHEDULER_H
#define TABLE_STREAM_SCHEDULER_H

#include "nodes/pg_list.h"

#include "catalog/service.h"
#include "stream/health.h"

extern void scheduler_init(void);

/* Only while the library is being preloaded. */
extern void register_launcher(void);

/* Adds a row to the view "health" if work has been waiting long for a worker. */
extern void check_workers(Checkup *checkup);

/* For _PG_init(). */
extern void scheduler_add_service(const Service *service);

extern List *scheduler_services(void);

#endif
