/*
 * unfollowed_health.c
 *		What the view "health" says about DDL that ran while the event triggers were not firing.
 */
#include "postgres.h"

#include "capture/unfollowed.h"
#include "stream/columns.h"
#include "stream/health.h"
#include "stream/unfollowed_health.h"

static void
check_source(Checkup *checkup, void *object)
{
	const Source *source = object;
	char *problem = source_is_visible(source) ? unfollowed_ddl(source) : NULL;
	const char *remedy = "Call table_stream.set_capture() with the table as its only argument.";
	ListCell *cell;

	if (problem == NULL)
		return;
	foreach(cell, stream_def_list(source->id))
	{
		StreamDef *stream = lfirst(cell);

		/* Such a stream is reported as stale, and its repair sees to the table too. */
		if (stream_columns_problem(stream, source) != NULL)
			return;
		if (!stream->internal)
			remedy = "Reload the target of each of the table's streams from its reset, or call "
					 "table_stream.skip_stream().";
	}
	health_report(checkup, SEVERITY_ERROR, shown_name(source->relid),
				  psprintf("The table's changes do not match it. %s", problem), remedy);
}

void
check_unfollowed_ddl(Checkup *checkup)
{
	health_check_each(checkup, source_list(), check_source);
}
