/*
 * backlog.h
 *		Measures what a stream has pending, for the views.
 *
 * These functions look at the latest state.  They check no privileges, wait for no lock, and never
 * connect to another server.
 */
#ifndef TABLE_STREAM_BACKLOG_H
#define TABLE_STREAM_BACKLOG_H

#include "utils/hsearch.h"

#include "stream/batch.h"

/* What is pending in one partition. */
typedef struct Backlog
{
	int64 changes;
	int64 oldest_version; /* 0 if there are none */
	int64 newest_version;
} Backlog;

extern Backlog unit_backlog(Batch *batch, const BatchUnit *unit);

/* When the partition, or any partition of the stream, was last consumed; 0 if never. */
extern TimestampTz unit_consumed_at(const Batch *batch, const BatchUnit *unit);
extern TimestampTz stream_consumed_at(const StreamDef *stream);

typedef struct StreamStatus
{
	bool is_disabled;
	bool is_measured; /* false for a disabled or a remote stream, and then the rest is zero */
	bool is_stale;
	bool holds_binlog;		   /* it keeps a change or a TRUNCATE, even one that it does not show */
	int64 changes;			   /* before folding, with initial rows */
	int64 bytes;			   /* of the binlog that it keeps from being purged */
	TimestampTz oldest_change; /* 0 if there are no changes */
} StreamStatus;

/* Spares a second look at a stream.  It lives in the memory context in which it was created. */
typedef HTAB StatusCache;

extern StatusCache *status_cache_create(void);

/* The cache may be NULL. */
extern StreamStatus stream_status(const StreamDef *stream, StatusCache *cache);

/* The interval from then until now, which is never negative. */
extern Datum age_of(TimestampTz time);

#endif
