/*
 * cluster.h
 *		Remote streams, which gather the streams of other servers or of a Citus table's shards.
 */
#ifndef TABLE_STREAM_CLUSTER_H
#define TABLE_STREAM_CLUSTER_H

#include "ddl/events.h"
#include "stream/health.h"
#include "stream/remote.h"

extern const RemoteMethods cluster_methods;

/* For Citus: the first acts on the coordinator, and the second where the shards are. */
extern const DdlListener distributed_ddl_listener;
extern const DdlListener kept_shard_listener;

/* As in stream/remote.h. */
extern void remote_list_consumption(FunctionCallInfo fcinfo, const StreamDef *stream);

/* For the view "health". */
extern void check_remote_streams(Checkup *checkup);
extern void check_abandoned_shards(Checkup *checkup);

#endif
