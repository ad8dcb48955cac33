/*
 * decoding_health.c
 *		What the view "health" reports about logical capture.
 */
#include "postgres.h"

#include <limits.h>

#include "access/xlog.h"
#include "miscadmin.h"
#include "utils/acl.h"
#include "utils/builtins.h"
#include "utils/guc.h"

#include "capture/method.h"
#include "catalog/decoding.h"
#include "catalog/extension.h"
#include "shmem/applier_state.h"
#include "shmem/replication_slot.h"
#include "shmem/wakeup.h"
#include "stream/decoding_health.h"
#include "stream/health.h"

#define BYTES_PER_MB (INT64CONST(1024) * 1024)

static int wal_warning_size;

static void
check_pending_switch(Checkup *checkup, const Source *source)
{
	Prerequisite missing = method_missing_prerequisite();
	const char *obstacle = method_obstacle(source);

	if (obstacle != NULL)
		missing = (Prerequisite){obstacle, "Change that, or set the table's method to 'trigger'."};
	else if (missing.problem == NULL)
		missing = (Prerequisite){"The switch waits for the transactions that are writing or that "
								 "use the table, and needs a free background worker.",
								 "If this lasts, end those, or raise max_worker_processes."};
	health_report(checkup, SEVERITY_WARNING, shown_name(source->relid),
				  psprintf("The table is set to logical capture, but still has triggers. %s",
						   missing.problem),
				  missing.remedy);
}

static void
check_applier(Checkup *checkup, bool any_decoded)
{
	Prerequisite missing = method_missing_prerequisite();
	char *failure = applier_failure(has_privs_of_role(GetUserId(), extension_owner()));

	if (failure != NULL)
		health_report(
			checkup, SEVERITY_ERROR, slot_name(),
			psprintf("Logical capture is failing: %s.", failure),
			missing.remedy != NULL
				? missing.remedy
				: psprintf(
					  "Remove the cause, which the server log shows.  If you cannot, call "
					  "pg_drop_replication_slot('%s') between two retries, and repair the streams.",
					  slot_name()));
	else if (any_decoded && !applier_is_running())
		health_report(checkup, SEVERITY_ERROR, slot_name(),
					  "No worker is decoding the changes of the tables on logical capture.",
					  missing.remedy != NULL ? missing.remedy
											 : "If this lasts, raise max_worker_processes.");
}

static void
check_slot(Checkup *checkup, bool needed)
{
	SlotState slot;
	int64 retained;

	if (!slot_look(&slot) || XLogRecPtrIsInvalid(slot.restart))
		return;
	retained = (int64) (wal_end() - slot.restart);
	if (!needed && !workers_enabled())
		health_report(checkup, SEVERITY_WARNING, slot_name(),
					  "The replication slot is no longer needed, and keeps the server's WAL.",
					  psprintf("Call pg_drop_replication_slot('%s').", slot_name()));
	else if (retained >= wal_warning_size * BYTES_PER_MB)
		health_report(checkup, SEVERITY_WARNING, slot_name(),
					  psprintf("The replication slot keeps %s of WAL.",
							   TextDatumGetCString(
								   DirectFunctionCall1(pg_size_pretty, Int64GetDatum(retained)))),
					  "End the oldest open or prepared transaction.  If decoding cannot keep up, "
					  "capture the busiest tables with triggers.");
}

void
check_decoding(Checkup *checkup)
{
	bool concerns_user = has_privs_of_role(GetUserId(), extension_owner()) || user_is_monitor();
	bool any_decoded;
	ListCell *cell;

	if (RecoveryInProgress())
		return;
	foreach(cell, source_list())
	{
		Source *source = lfirst(cell);
		bool wanted = source->settings.method == METHOD_LOGICAL;

		if ((!wanted && method_in_effect(source) != METHOD_LOGICAL) || !source_is_visible(source))
			continue;
		concerns_user = true;
		if (wanted && source->settings.stage != STAGE_DECODED)
			check_pending_switch(checkup, source);
	}
	if (!concerns_user)
		return;
	any_decoded = decoded_source_list() != NIL;
	check_applier(checkup, any_decoded);
	check_slot(checkup, any_decoded);
}

void
decoding_health_init(void)
{
	DefineCustomIntVariable("table_stream.wal_warning_size",
							"Sets the size of retained WAL that the view \"health\" reports.", NULL,
							&wal_warning_size, 1024, 0, INT_MAX, PGC_USERSET, GUC_UNIT_MB, NULL,
							NULL, NULL);
}
