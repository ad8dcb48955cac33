/*
 * query.h
 *		Runs SQL on the extension's tables, for use inside src/catalog.  This serves the tables
 *		whose keys are not all integers, which access.h cannot search.
 */
#ifndef TABLE_STREAM_QUERY_H
#define TABLE_STREAM_QUERY_H

#include "access/skey.h"
#include "catalog/pg_type.h"
#include "nodes/pg_list.h"
#include "utils/builtins.h"
#include "utils/snapshot.h"

typedef struct QueryArgument
{
	Oid type;
	Datum value;
	bool isnull;
} QueryArgument;

#define OID_ARGUMENT(value) ((QueryArgument){OIDOID, ObjectIdGetDatum(value)})
#define INT64_ARGUMENT(value) ((QueryArgument){INT8OID, Int64GetDatum(value)})
#define FLAG_ARGUMENT(value) ((QueryArgument){BOOLOID, BoolGetDatum(value)})
#define MOMENT_ARGUMENT(value) ((QueryArgument){TIMESTAMPTZOID, TimestampTzGetDatum(value)})

static inline QueryArgument
text_argument(const char *text)
{
	return (QueryArgument){TEXTOID, text == NULL ? 0 : CStringGetTextDatum(text), text == NULL};
}

/*
 * Runs one statement as the extension's owner, with a safe search_path.  It takes a new snapshot,
 * whatever the isolation level.  The plan is cached under the address of the text, so the text must
 * be a constant.  Returns a list with a NullableDatum array for each row, in the current memory
 * context.
 */
extern List *catalog_query(const char *sql, int count, const QueryArgument *arguments);

/*
 * The same under the given snapshot.  The statement also sees all that this transaction has done.
 */
extern List *catalog_query_at(Snapshot snapshot, const char *sql, int count,
							  const QueryArgument *arguments);

#define CATALOG_QUERY(sql, ...) \
	catalog_query(sql, lengthof(((QueryArgument[]){__VA_ARGS__})), (QueryArgument[]){__VA_ARGS__})

/*
 * Returns the latest state of the row that has this primary key, with all its columns, or NULL. The
 * keys name the table's columns.  Use this to look up many rows one by one.  A statement costs more
 * each time, and would keep the plan that suited the table while it was small.
 */
extern NullableDatum *catalog_row_by_key(const char *table_name, ScanKey keys, int count);

static inline char *
text_of(NullableDatum column)
{
	return column.isnull ? NULL : TextDatumGetCString(column.value);
}

#endif
