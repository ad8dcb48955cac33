/*
 * upkeep.c
 *		Keeps the record of loaded files in step with DDL, and reports its refused files in
 *		"health".
 */
#include "postgres.h"

#include "commands/event_trigger.h"
#include "fmgr.h"

#include "base/options.h"
#include "base/system.h"
#include "catalog/extension.h"
#include "catalog/load_record.h"
#include "ddl/notes.h"
#include "load/upkeep.h"
#include "stream/health.h"

void
check_files(Checkup *checkup)
{
	ListCell *cell;

	foreach(cell, refused_files_list())
	{
		const RefusedFiles *files = lfirst(cell);

		if (relation_is_visible(files->target))
			health_report(
				checkup, SEVERITY_WARNING, shown_name(files->target),
				psprintf(INT64_FORMAT " %s %s, and %s not loaded.", files->count,
						 files->count == 1 ? "file has" : "files have", files->refusal,
						 files->count == 1 ? "is" : "are"),
				"See load_history.  Mend or remove the files, or load them with copy_into(), which "
				"needs force => true for a file that has been loaded before.");
	}
}

/*
 * The record names a file's server, so a missed rename would load every file again.  That is why
 * this has a symbol of its own, which the library of 0.1.0 lacks: a session that still has that
 * library would pass over a rename, and so must not make one.
 */
PG_FUNCTION_INFO_V1(table_stream_follow_server_rename);
Datum
table_stream_follow_server_rename(PG_FUNCTION_ARGS)
{
	Node *command = event_of_call(fcinfo)->parsetree;

	if (following_ddl() && IsA(command, RenameStmt))
	{
		extension_require();
		load_records_rename_server(strVal(((RenameStmt *) command)->object),
								   ((RenameStmt *) command)->newname);
	}
	PG_RETURN_VOID();
}

/* The objects of 0.1.0 call this for ALTER SERVER too. */
PG_FUNCTION_INFO_V1(table_stream_follow_load_ddl);
Datum
table_stream_follow_load_ddl(PG_FUNCTION_ARGS)
{
	if (strcmp(event_of_call(fcinfo)->event, "sql_drop") != 0)
		return table_stream_follow_server_rename(fcinfo);
	if (following_ddl() && extension_can_capture())
		load_records_follow_drop();
	PG_RETURN_VOID();
}
