/*
 * scheduler.c
 *		Sets up the launcher, and knows the services that it runs beside the jobs.
 */
#include "postgres.h"

#include "miscadmin.h"
#include "utils/guc.h"
#include "utils/timestamp.h"

#include "base/shared_memory.h"
#include "base/values.h"
#include "catalog/extension.h"
#include "scheduler/pool.h"
#include "scheduler/process.h"
#include "scheduler/scheduler.h"
#include "stream/health.h"

#define LAUNCHER_RESTART_SECONDS 1
#define MOST_WORKERS 1024

/* How long work may wait for a worker before "health" says so. */
#define WORKER_PATIENCE_MS 60000

static List *services;

void
scheduler_add_service(const Service *service)
{
	services = append_for_good(services, service);
}

List *
scheduler_services(void)
{
	return services;
}

void
check_workers(Checkup *checkup)
{
	TimestampTz since = mailboxes_waiting_since();

	if (since != 0 && TimestampDifferenceExceeds(since, GetCurrentTimestamp(), WORKER_PATIENCE_MS))
		health_report(checkup, SEVERITY_WARNING, EXTENSION_NAME " launcher",
					  psprintf("Work has been waiting for a background worker since %s.",
							   timestamptz_to_str(since)),
					  "Raise table_stream.max_workers, and max_worker_processes to make room.");
}

void
register_launcher(void)
{
	static const SharedMemory wakeups = {wakeup_shared_size, wakeup_attach};
	static const SharedMemory mailboxes = {mailboxes_shared_size, mailboxes_attach};
	BackgroundWorker launcher;

	shared_memory_add(&wakeups);
	shared_memory_add(&mailboxes);

	describe_process(&launcher, "launcher");
	launcher.bgw_restart_time = LAUNCHER_RESTART_SECONDS;
	RegisterBackgroundWorker(&launcher);
}

void
scheduler_init(void)
{
	DefineCustomIntVariable("table_stream.max_workers",
							"Sets how many jobs can run at a time, in all databases together.",
							NULL, &max_workers, 4, 0, MOST_WORKERS, PGC_SIGHUP, 0, NULL, NULL,
							NULL);
}
