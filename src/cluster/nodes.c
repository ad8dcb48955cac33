/*
 * nodes.c
 *		Has the nodes of Citus create, keep and drop the members of a distributed stream.
 */
#include "postgres.h"

#include "access/xlog.h"
#include "catalog/pg_class.h"
#include "catalog/pg_extension.h"
#include "miscadmin.h"
#include "storage/lmgr.h"
#include "utils/builtins.h"
#include "utils/memutils.h"

#include "compat.h"
#include "base/backend.h"
#include "base/names.h"
#include "base/subtransaction.h"
#include "base/values.h"
#include "catalog/extension.h"
#include "cluster/cluster.h"
#include "cluster/link.h"
#include "cluster/nodes.h"
#include "cluster/shards.h"
#include "stream/define.h"
#include "stream/health.h"

#define CLEANING_REMEDY "Call table_stream.clean_shards()."

/* Those who create members share it until they commit, and so a search for abandoned ones waits. */
static bool
lock_members(LOCKMODE mode, bool wait)
{
	return lock_object(ExtensionRelationId, extension_oid(), 's', mode, wait);
}

static MemoryContext
new_context(void)
{
	return AllocSetContextCreate(CurTransactionContext, "table_stream nodes", ALLOCSET_SMALL_SIZES);
}

static Request *
queue(Link *link, const char *sql, const char *subject)
{
	Request *request = copy_of(&(Request){sql, subject}, sizeof(Request));

	link_queue(link, request);
	return request;
}

static char *
subject_of(const CitusNode *node)
{
	return psprintf("node %s", node_name(node));
}

static List *
members_on(const CitusNode *node, List *members)
{
	List *found = NIL;
	ListCell *cell;

	foreach(cell, members)
		if (((ShardMember *) lfirst(cell))->placement.group == node->group)
			found = lappend(found, lfirst(cell));
	return found;
}

static char *
quoted_name(const char *member)
{
	return quote_literal_cstr(quote_qualified_identifier(EXTENSION_NAME, member));
}

/*
 * Runs a statement for each member.  Each has a transaction of its own, since a writer that waits
 * for one shard may hold up the next through a connection of Citus, which no node can see.
 */
static void
run_for_each(Oid role, List *members, List *statements)
{
	MemoryContext context = new_context();
	MemoryContext caller = MemoryContextSwitchTo(context);
	List *links = NIL;
	ListCell *node;
	ListCell *member;
	ListCell *sql;

	foreach(node, citus_nodes())
	{
		if (members_on(lfirst(node), members) == NIL)
			continue;
		links = lappend(links, link_to_node(lfirst(node), role));
		forboth(member, members, sql, statements)
		{
			const Placement *placement = &((ShardMember *) lfirst(member))->placement;
			char *subject = psprintf("shard %lld", (long long) placement->shard);

			if (placement->group != ((CitusNode *) lfirst(node))->group)
				continue;
			queue(llast(links), psprintf("SET LOCAL lock_timeout = %d", link_patience()), subject);
			queue(llast(links), lfirst(sql), subject);
			queue(llast(links), "COMMIT AND CHAIN", subject);
		}
	}
	links_exchange(links);
	MemoryContextSwitchTo(caller);
	MemoryContextDelete(context);
}

/* Dropping */

static char *
drop_sql(const ShardMember *member)
{
	return psprintf("SELECT table_stream.drop_shard_stream(%s)", quoted_name(member->name));
}

typedef struct Parting
{
	const CitusNode *node;
	Oid role;
	List *members;
	bool at_commit;
} Parting;

static void
arrange_parting(void *argument)
{
	const Parting *parting = argument;
	MemoryContext caller = MemoryContextSwitchTo(new_context());
	Link *link = link_to_node(parting->node, parting->role);
	StringInfoData sql;
	ListCell *cell;

	/* The node must not be left in a transaction, whose idle time may be limited. */
	queue(link, psprintf("SET lock_timeout = %d", link_patience()), subject_of(parting->node));
	queue(link, "COMMIT", subject_of(parting->node));
	links_exchange(list_make1(link));

	initStringInfo(&sql);
	foreach(cell, parting->members)
		appendStringInfo(&sql, "BEGIN; %s; COMMIT;", drop_sql(lfirst(cell)));
	link_part_with(link, sql.data, parting->at_commit);
	MemoryContextSwitchTo(caller);
}

static void
drop_at_end(Oid role, List *members, bool at_commit)
{
	ListCell *cell;

	foreach(cell, members != NIL && citus_is_installed() ? citus_nodes() : NIL)
	{
		Parting parting = {lfirst(cell), role, members_on(lfirst(cell), members), at_commit};
		ErrorData *error;

		if (parting.members == NIL)
			continue;
		if (!at_commit)
			arrange_parting(&parting);
		else if ((error = try_in_subtransaction(arrange_parting, &parting, is_not_cancellation,
												CurrentMemoryContext)) != NULL)
			ereport(WARNING, (errmsg("streams on shards are left on %s", subject_of(parting.node)),
							  errdetail_internal("%s", error->message),
							  errhint("Call table_stream.clean_shards() when the node is back.")));
	}
}

/*
 * A stream that has been dropped has no owner any more.  So this acts as the extension's, and sends
 * nothing but names that we have made.
 */
void
nodes_drop_streams(List *members)
{
	drop_at_end(extension_owner(), members, true);
}

/* Creating and keeping */

static void
append_argument(StringInfo call, const char *name, const char *value)
{
	if (value != NULL)
		appendStringInfo(call, ", %s => %s", name, quote_literal_cstr(value));
}

static char *
definition_arguments(const StreamDef *stream, bool with_initial_rows)
{
	StringInfoData call;

	initStringInfo(&call);
	append_argument(&call, "mode", option_name(stream_modes, stream->mode));
	append_argument(&call, "show_initial_rows", with_initial_rows ? "true" : "false");
	append_argument(&call, "on_truncate", option_name(removal_policies, stream->on_truncate));
	append_argument(&call, "on_drop_partition",
					option_name(removal_policies, stream->on_drop_partition));
	append_argument(&call, "filter", stream->filter);
	if (stream->shard_key != NIL)
		append_argument(&call, "key", names_to_literal(stream->shard_key));
	if (stream->choice != CHOOSE_ALL)
		append_argument(&call, stream->choice == CHOOSE_ONLY ? "columns" : "exclude",
						names_to_literal(stream->chosen));
	if (stream->context != NIL)
		append_argument(&call, "context", names_to_literal(stream->context));
	return call.data;
}

void
nodes_create_streams(const StreamDef *stream, Oid table, List *members, bool with_initial_rows)
{
	char *arguments = definition_arguments(stream, with_initial_rows);
	List *statements = NIL;
	ListCell *cell;

	lock_members(ShareLock, true);
	foreach(cell, members)
	{
		const ShardMember *member = lfirst(cell);

		statements = lappend(
			statements,
			psprintf("SELECT table_stream.create_stream(%s, %s%s)", quoted_name(member->name),
					 quote_literal_cstr(citus_shard_name(table, member->placement.shard)),
					 arguments));
	}
	drop_at_end(relation_owner(stream->relid), members, false);
	run_for_each(relation_owner(stream->relid), members, statements);
}

void
nodes_keep_shards(const StreamDef *stream, List *members)
{
	List *statements = NIL;
	ListCell *cell;

	foreach(cell, members)
		statements =
			lappend(statements, psprintf("SELECT table_stream.keep_shard(%s)",
										 quoted_name(((ShardMember *) lfirst(cell))->name)));
	run_for_each(relation_owner(stream->relid), members, statements);
}

/* Abandoned members */

typedef struct Search
{
	const CitusNode *node;
	MemoryContext context; /* for the results */
	List *abandoned;
} Search;

/* Of the current user's. */
static void
search_node(void *argument)
{
	Search *search = argument;
	MemoryContext context = new_context();
	MemoryContext caller = MemoryContextSwitchTo(context);
	Link *link = link_to_node(search->node, GetUserId());
	Request *request = queue(link,
							 "SELECT ARRAY(SELECT relname FROM pg_catalog.pg_class "
							 "WHERE relnamespace = '" EXTENSION_NAME
							 "'::pg_catalog.regnamespace AND relkind = 'f' "
							 "AND pg_catalog.starts_with(relname, '" SHARD_STREAM_PREFIX "') "
							 "AND pg_catalog.pg_has_role(relowner, 'USAGE'))",
							 subject_of(search->node));
	ListCell *cell;

	links_exchange(list_make1(link));
	MemoryContextSwitchTo(search->context);
	foreach(cell, request->nfields == 1 ? names_from_literal(request->fields[0]) : NIL)
	{
		ShardMember member = {strVal(lfirst(cell)), {.group = search->node->group}};

		if (!shard_member_exists(member.name))
			search->abandoned = lappend(search->abandoned, copy_of(&member, sizeof(ShardMember)));
	}
	MemoryContextSwitchTo(caller);
	MemoryContextDelete(context);
}

static void
search_unless_busy(void *search)
{
	if (lock_members(ExclusiveLock, false))
		search_node(search);
}

/* A node that is down has been reported for each stream that needs it. */
void
check_abandoned_shards(Checkup *checkup)
{
	ListCell *cell;

	if (!citus_is_installed() || RecoveryInProgress() || !extension_has_level(LEVEL_0_2) ||
		!citus_is_coordinator())
		return;
	foreach(cell, citus_nodes())
	{
		Search search = {lfirst(cell), CurrentMemoryContext};

		try_and_roll_back(search_unless_busy, &search, is_not_cancellation, CurrentMemoryContext);
		if (search.abandoned != NIL)
			health_report(
				checkup, SEVERITY_WARNING, node_name(search.node),
				psprintf(
					"The node has streams on shards that nothing reads, whose changes pile up: %d.",
					list_length(search.abandoned)),
				CLEANING_REMEDY);
	}
}

/* A stream that is idle has no consumer to do this. */
static int
release_retired_members(Oid relid)
{
	StreamDef *stream;
	int before;

	if (!object_ownercheck(RelationRelationId, relid, GetUserId()))
		return 0;
	LockRelationOid(relid, AccessShareLock);
	if ((stream = stream_def_by_relid(relid)) == NULL)
		return 0;
	before = list_length(retired_members(stream));
	shards_release_retired(stream);
	return Max(before - list_length(retired_members(stream)), 0);
}

/* They go at the commit, which is when those that this transaction has forgotten are abandoned. */
PG_FUNCTION_INFO_V1(table_stream_clean_shards);
Datum
table_stream_clean_shards(PG_FUNCTION_ARGS)
{
	int64 count = 0;
	ListCell *cell;

	extension_require_current();
	PreventCommandIfReadOnly("clean_shards()");
	citus_require_coordinator("clean_shards()");
	lock_members(ExclusiveLock, true);
	foreach(cell, citus_nodes())
	{
		Search search = {lfirst(cell), CurrentMemoryContext};

		search_node(&search);
		drop_at_end(GetUserId(), search.abandoned, true);
		count += list_length(search.abandoned);
	}
	foreach(cell, stream_def_list(0))
		if (((StreamDef *) lfirst(cell))->distributed)
			count += release_retired_members(((StreamDef *) lfirst(cell))->relid);
	PG_RETURN_INT64(count);
}
