/*
 * table_stream.c
 *		The library's entry point.  It registers the kinds of job and the hooks and callbacks that
 *		every session needs, and gives the order in which the parts end a transaction.
 *
 * Only the background workers need the library to be preloaded.  Otherwise a capture trigger, the
 * planning of a read, or an event trigger loads it, each before the hooks that it depends on are
 * needed.
 */
#include "postgres.h"

#include "access/xact.h"
#include "fmgr.h"
#include "miscadmin.h"
#include "utils/guc.h"
#include "utils/inval.h"
#include "utils/memutils.h"
#include "utils/snapmgr.h"
#include "utils/syscache.h"

#include "base/after_commit.h"
#include "base/generation.h"
#include "base/pre_commit.h"
#include "binlog/purge.h"
#include "binlog/undecoded.h"
#include "binlog/writer.h"
#include "capture/fire.h"
#include "capture/new_offsets.h"
#include "capture/pause.h"
#include "catalog/extension.h"
#include "cluster/cluster.h"
#include "cluster/shards.h"
#include "ddl/notes.h"
#include "decoding/applier.h"
#include "decoding/await.h"
#include "decoding/plugin.h"
#include "dynamic/dynamic.h"
#include "jobs/follow.h"
#include "jobs/history.h"
#include "jobs/purge_job.h"
#include "jobs/task.h"
#include "jobs/views.h"
#include "load/deletion.h"
#include "load/upkeep.h"
#include "pipe/directory.h"
#include "pipe/follow.h"
#include "pipe/pipe.h"
#include "scheduler/evict.h"
#include "scheduler/scheduler.h"
#include "shmem/applier_state.h"
#include "shmem/wakeup.h"
#include "sink/sink.h"
#include "sink/table_columns.h"
#include "stream/commit.h"
#include "stream/decoding_health.h"
#include "stream/health.h"
#include "stream/locks.h"
#include "stream/scan.h"
#include "stream/statement.h"
#include "stream/unfollowed_health.h"

PG_MODULE_MAGIC;

PGDLLEXPORT void _PG_init(void); /* NOLINT(bugprone-reserved-identifier) */

/* An error here still aborts the transaction. */
static void
before_commit(bool preparing)
{
	/* When a procedure commits, the current context is its own, and outlives the transaction. */
	MemoryContext caller = MemoryContextSwitchTo(TopTransactionContext);
	bool undecoded = undecoded_changes(ANY_SOURCE);
	List *to_sweep;
	ListCell *cell;

	pauses_pre_commit();
	writer_refuse_more();

	/* The transaction may have gone on to drop the extension. */
	if ((undecoded || writer_is_active() || new_offsets_need_version() || batch_list() != NIL) &&
		OidIsValid(extension_oid()))
	{
		PushActiveSnapshot(GetTransactionSnapshot());
		to_sweep = writer_pre_commit();
		if (undecoded)
			writer_pre_commit_undecoded();
		new_offsets_pre_commit();
		commit_consumption(preparing);
		if (!preparing && extension_is_usable())
			foreach(cell, to_sweep)
				purge_sweep(lfirst(cell));
		PopActiveSnapshot();
	}
	batches_release();
	MemoryContextSwitchTo(caller);
}

static void
transaction_event(XactEvent event, void *argument)
{
	switch (event)
	{
		case XACT_EVENT_PRE_COMMIT:
		case XACT_EVENT_PRE_PREPARE:
		case XACT_EVENT_PARALLEL_PRE_COMMIT:
			break;
		case XACT_EVENT_COMMIT:
		case XACT_EVENT_ABORT:
		case XACT_EVENT_PREPARE:
		case XACT_EVENT_PARALLEL_COMMIT:
		case XACT_EVENT_PARALLEL_ABORT:
			writer_end_transaction();
			undecoded_end_transaction();
			applier_state_end_transaction(event == XACT_EVENT_COMMIT);
			fire_end_transaction();
			pauses_end_transaction();
			new_offsets_end_transaction();
			batches_end_transaction();
			locks_end_transaction();
			notes_end_transaction();
			wakeup_end_transaction(event == XACT_EVENT_COMMIT);
			deletion_end_transaction(event == XACT_EVENT_COMMIT);
			after_commit_end_transaction(event == XACT_EVENT_COMMIT);
			break;
	}
}

static void
subtransaction_event(SubXactEvent event, SubTransactionId current, SubTransactionId parent,
					 void *argument)
{
	if (event == SUBXACT_EVENT_COMMIT_SUB)
		writer_commit_subtransaction(current, parent);
	else if (event == SUBXACT_EVENT_ABORT_SUB)
	{
		writer_abort_subtransaction(current);
		undecoded_abort_subtransaction(current);
		pauses_abort_subtransaction(current);
		batches_abort_subtransaction(current);
		notes_abort_subtransaction(current);
		deletion_abort_subtransaction(current);
		after_commit_abort_subtransaction(current);
	}
}

/*
 * The server has room for only ten of these callbacks, its own included, and other extensions need
 * theirs.  So all of our caches share this one.
 */
static void
relation_invalidated(Datum argument, Oid relid)
{
	generation_invalidate();
	extension_invalidate(relid);
	source_invalidate(relid);
	fire_invalidate(relid);
	plugin_invalidate(relid);
}

static void
foreign_table_invalidated(Datum argument, int cache, uint32 hash)
{
	stream_def_invalidate();
}

static void
foreign_server_invalidated(Datum argument, int cache, uint32 hash)
{
	levels_invalidate();
}

void
_PG_init(void)
{
	/* Caches, settings and shared memory. */
	source_init();
	stream_def_init();
	applier_state_init();
	await_init();
	health_init();
	decoding_health_init();
	history_init();
	purge_job_init();
	scheduler_init();

	/* The planner's and the executor's hooks, and the hook that hears of changed objects. */
	fire_init();
	scan_init();
	statement_init();
	notes_init();
	MarkGUCPrefixReserved(EXTENSION_NAME);

	pre_commit_init(before_commit);
	RegisterXactCallback(transaction_event, NULL);
	RegisterSubXactCallback(subtransaction_event, NULL);
	CacheRegisterRelcacheCallback(relation_invalidated, (Datum) 0);
	CacheRegisterSyscacheCallback(FOREIGNTABLEREL, foreign_table_invalidated, (Datum) 0);
	CacheRegisterSyscacheCallback(FOREIGNSERVEROID, foreign_server_invalidated, (Datum) 0);

	remote_methods = &cluster_methods;
	release_shard_members = shards_forget_all;

	job_add_kind(&task_kind);
	job_add_kind(&dynamic_table_kind);
	job_add_kind(&pipe_kind);
	job_add_kind(&directory_kind);
	job_add_kind(&sink_kind);
	scheduler_add_service(&applier_service);

	ddl_add_listener(&job_ddl_listener);
	ddl_add_listener(&dynamic_ddl_listener);
	ddl_add_listener(&server_ddl_listener);
	ddl_add_listener(&sink_ddl_listener);
	ddl_add_listener(&distributed_ddl_listener);
	ddl_add_listener(&kept_shard_listener);

	health_add_check(check_unfollowed_ddl);
	health_add_check(check_decoding);
	health_add_check(check_jobs);
	health_add_check(check_workers);
	health_add_check(check_dynamic_tables);
	health_add_check(check_files);
	health_add_remote_check(check_remote_streams);
	health_add_remote_check(check_abandoned_shards);

	/* Nothing may write to a cluster that pg_upgrade is copying. */
	if (process_shared_preload_libraries_in_progress && !IsBinaryUpgrade)
	{
		evict_init();
		register_launcher();
	}
}
