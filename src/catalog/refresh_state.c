/*
 * refresh_state.c
 *		What the last refresh of a dynamic table has left for the next.
 */
#include "postgres.h"

#include "utils/array.h"
#include "utils/fmgroids.h"
#include "utils/snapmgr.h"
#include "utils/timestamp.h"

#include "catalog/extension.h"
#include "catalog/query.h"
#include "catalog/refresh_state.h"

/* The columns of refresh_states.  The last two came with 0.2.0. */
enum
{
	STATE_RELATION,
	STATE_SIGNATURE,
	STATE_HAS_STATE,
	STATE_WRITER,
	STATE_DATA_TIMESTAMP,
	STATE_UNITS,
	STATE_OBSTACLE,
	STATE_OLDEST_INPUT,
	STATE_FROZEN_PEAKS
};

static void
read_peaks(RefreshState *state, Datum array)
{
	Datum *peaks;

	deconstruct_array(DatumGetArrayTypeP(array), TIMESTAMPTZOID, sizeof(TimestampTz),
					  FLOAT8PASSBYVAL, TYPALIGN_DOUBLE, &peaks, NULL, &state->npeaks);
	state->peaks = palloc(state->npeaks * sizeof(TimestampTz));
	for (int i = 0; i < state->npeaks; i++)
		state->peaks[i] = DatumGetTimestampTz(peaks[i]);
}

static QueryArgument
peaks_argument(const RefreshState *state)
{
	Datum *peaks = palloc(state->npeaks * sizeof(Datum));

	for (int i = 0; i < state->npeaks; i++)
		peaks[i] = TimestampTzGetDatum(state->peaks[i]);
	return (QueryArgument){
		TIMESTAMPTZARRAYOID,
		PointerGetDatum(construct_array(peaks, state->npeaks, TIMESTAMPTZOID, sizeof(TimestampTz),
										FLOAT8PASSBYVAL, TYPALIGN_DOUBLE)),
		state->npeaks == 0};
}

/* The views show the state before the extension is updated too. */
bool
refresh_state_fetch(Oid relid, RefreshState *state)
{
	ScanKeyData key;
	NullableDatum *row;
	Datum *units;
	int count;

	*state = (RefreshState){relid};
	ScanKeyInit(&key, STATE_RELATION + 1, BTEqualStrategyNumber, F_OIDEQ, ObjectIdGetDatum(relid));
	if ((row = catalog_row_by_key("refresh_states", &key, 1)) == NULL)
		return false;
	state->signature = DatumGetInt64(row[STATE_SIGNATURE].value);
	state->has_state = DatumGetBool(row[STATE_HAS_STATE].value);
	state->writer = DatumGetInt64(row[STATE_WRITER].value);
	state->data_timestamp = DatumGetTimestampTz(row[STATE_DATA_TIMESTAMP].value);
	deconstruct_array(DatumGetArrayTypeP(row[STATE_UNITS].value), INT4OID, sizeof(int32), true,
					  TYPALIGN_INT, &units, NULL, &count);
	for (int i = 0; i < count; i++)
		state->units = lappend_int(state->units, DatumGetInt32(units[i]));
	state->obstacle = text_of(row[STATE_OBSTACLE]);

	if (!extension_has_level(LEVEL_0_2))
	{
		state->oldest_input = state->data_timestamp;
		return true;
	}
	state->oldest_input = DatumGetTimestampTz(row[STATE_OLDEST_INPUT].value);
	if (!row[STATE_FROZEN_PEAKS].isnull)
		read_peaks(state, row[STATE_FROZEN_PEAKS].value);
	return true;
}

void
refresh_state_store(const RefreshState *state)
{
	int count = list_length(state->units);
	Datum *units = palloc(count * sizeof(Datum));

	for (int i = 0; i < count; i++)
		units[i] = Int32GetDatum(list_nth_int(state->units, i));

	/* The units of many partitions are toasted, and are not stored again if they are the same. */
	CATALOG_QUERY("MERGE INTO table_stream.refresh_states USING (SELECT) AS new ON relation = $1 "
				  "WHEN MATCHED THEN UPDATE SET signature = $2, has_state = $3, writer = $4, "
				  "data_timestamp = $5, obstacle = $7, oldest_input = $8, frozen_peaks = $9, "
				  "units = CASE WHEN units = $6 THEN units ELSE $6 END "
				  "WHEN NOT MATCHED THEN INSERT VALUES ($1, $2, $3, $4, $5, $6, $7, $8, $9)",
				  OID_ARGUMENT(state->relid), INT64_ARGUMENT(state->signature),
				  FLAG_ARGUMENT(state->has_state), INT64_ARGUMENT(state->writer),
				  MOMENT_ARGUMENT(state->data_timestamp),
				  (QueryArgument){INT4ARRAYOID,
								  PointerGetDatum(construct_array(
									  units, count, INT4OID, sizeof(int32), true, TYPALIGN_INT))},
				  text_argument(state->obstacle),
				  (QueryArgument){TIMESTAMPTZOID, TimestampTzGetDatum(state->oldest_input),
								  state->oldest_input == 0},
				  peaks_argument(state));
}

TimestampTz
refresh_state_oldest_input(Oid relid)
{
	List *rows =
		catalog_query_at(GetActiveSnapshot(),
						 "SELECT oldest_input FROM table_stream.refresh_states WHERE relation = $1",
						 1, &OID_ARGUMENT(relid));

	return rows == NIL ? 0 : DatumGetTimestampTz(((NullableDatum *) linitial(rows))->value);
}

void
refresh_state_distrust(Oid relid)
{
	CATALOG_QUERY("UPDATE table_stream.refresh_states SET signature = 0 WHERE relation = $1",
				  OID_ARGUMENT(relid));
}

void
refresh_state_delete(Oid relid)
{
	CATALOG_QUERY("DELETE FROM table_stream.refresh_states WHERE relation = $1",
				  OID_ARGUMENT(relid));
}
