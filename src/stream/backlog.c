/*
 * backlog.c
 *		Measures what a stream has pending, for the views.
 */
#include "postgres.h"

#include "utils/fmgrprotos.h"
#include "utils/timestamp.h"

#include "binlog/version.h"
#include "decoding/await.h"
#include "stream/backlog.h"
#include "stream/locks.h"
#include "stream/read.h"

/* More initial rows than this are estimated instead. */
#define MAX_COUNTED_ROWS 100000

typedef struct CachedStatus
{
	Oid relid;
	StreamStatus status;
} CachedStatus;

static int64
version_or_now(int64 version)
{
	return version == 0 || version == UNCOMMITTED_VERSION ? version_at(GetCurrentTimestamp())
														  : version;
}

/* A view goes through many sources, so if it waited for one it could deadlock with a migration. */
static int64
count_initial_rows(Batch *batch, const BatchUnit *unit)
{
	Oid leaf = batch_leaf(batch, unit->offset.unit);
	int64 count;

	if (OidIsValid(leaf) && !try_lock_leaf_for_reading(batch->source, leaf))
		return Max((int64) estimate_table_rows(batch->source, leaf), 1);
	count = batch_count_initial_rows(batch, unit, MAX_COUNTED_ROWS);
	return count < MAX_COUNTED_ROWS ? count
									: Max(count, (int64) estimate_table_rows(batch->source, leaf));
}

Backlog
unit_backlog(Batch *batch, const BatchUnit *unit)
{
	Backlog backlog = {batch_count_changes(batch, unit), unit->summary.oldest_version,
					   unit->summary.newest_version};

	if (unit->initial_rows)
	{
		backlog.changes = count_initial_rows(batch, unit);
		backlog.oldest_version = unit->offset.initial_version;
	}
	if (backlog.changes == 0)
		return (Backlog){0};
	return (Backlog){backlog.changes, version_or_now(backlog.oldest_version),
					 version_or_now(backlog.newest_version)};
}

TimestampTz
unit_consumed_at(const Batch *batch, const BatchUnit *unit)
{
	return batch->state.consumed_at > unit->offset.created_at
			   ? Max(unit->offset.consumed_at, batch->state.consumed_at)
			   : unit->offset.consumed_at;
}

static StreamStatus
measure_stream(const StreamDef *stream)
{
	Batch *batch = stream_is_remote(stream) ? NULL : batch_peek(stream);
	StreamStatus status = {.is_disabled = batch == NULL && !stream_is_remote(stream)};
	ListCell *cell;

	if (batch == NULL)
		return status;
	status.is_measured = true;
	status.is_stale = batch->stale_reason != NULL;
	await_changes_briefly(batch->source);
	foreach(cell, batch_units(batch, SELECT_ALL, false))
	{
		const BatchUnit *unit = lfirst(cell);
		Backlog backlog = unit_backlog(batch, unit);
		TimestampTz oldest = version_time(backlog.oldest_version);

		status.holds_binlog |= unit->in_log;
		status.changes += backlog.changes;
		status.bytes += unit->summary.bytes;
		if (backlog.changes > 0 && (status.oldest_change == 0 || oldest < status.oldest_change))
			status.oldest_change = oldest;
	}
	batch_free(batch);
	return status;
}

StatusCache *
status_cache_create(void)
{
	HASHCTL control = {
		.keysize = sizeof(Oid), .entrysize = sizeof(CachedStatus), .hcxt = CurrentMemoryContext};

	return hash_create("table_stream statuses", 16, &control,
					   HASH_ELEM | HASH_BLOBS | HASH_CONTEXT);
}

StreamStatus
stream_status(const StreamDef *stream, StatusCache *cache)
{
	CachedStatus *entry;
	bool found;

	if (cache == NULL)
		return measure_stream(stream);
	entry = hash_search(cache, &stream->relid, HASH_ENTER, &found);
	if (!found)
		entry->status = measure_stream(stream);
	return entry->status;
}

TimestampTz
stream_consumed_at(const StreamDef *stream)
{
	Batch *batch = batch_peek(stream);
	TimestampTz last = 0;
	ListCell *cell;

	if (batch == NULL)
		return 0;
	foreach(cell, batch_units(batch, SELECT_ALL, true))
		last = Max(last, unit_consumed_at(batch, lfirst(cell)));
	batch_free(batch);
	return last;
}

Datum
age_of(TimestampTz time)
{
	TimestampTz now = GetCurrentTimestamp();

	return DirectFunctionCall2(timestamp_mi, TimestampTzGetDatum(now),
							   TimestampTzGetDatum(Min(now, time)));
}
