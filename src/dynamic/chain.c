/*
 * chain.c
 *		Refreshes a dynamic table after those that it reads, all under one snapshot.
 *
 * A table's depth is the length of the longest way from it to an ordinary table.  Locks are taken
 * from the deepest down, which is one order for all refreshes and begins with the lock that the
 * scheduler already has.  Tables are refreshed in the opposite order.
 *
 * An input that this session must not refresh, because it is another role's, is refreshed first by
 * a process of its own, and so under another snapshot.
 */
#include "postgres.h"

#include "access/xact.h"
#include "miscadmin.h"
#include "utils/acl.h"
#include "utils/guc.h"
#include "utils/json.h"
#include "utils/memutils.h"
#include "utils/snapmgr.h"
#include "utils/timestamp.h"

#include "base/backend.h"
#include "base/deadlock.h"
#include "base/subtransaction.h"
#include "base/system.h"
#include "base/values.h"
#include "catalog/state.h"
#include "dynamic/chain.h"
#include "dynamic/dynamic.h"
#include "dynamic/settings.h"
#include "jobs/run.h"
#include "scheduler/apart.h"
#include "stream/access.h"

/* Where a table of the chain is refreshed. */
typedef enum Venue
{
	VENUE_NONE, /* it is read as it is */
	VENUE_HERE, /* in this transaction */
	VENUE_APART /* beforehand, in a process of its owner's */
} Venue;

typedef struct Member
{
	Refresh *refresh;
	List *inputs; /* Members */
	int depth;	  /* 0 until those are known */
	Venue venue;
} Member;

/* The argument of a run. */
typedef struct Request
{
	Oid caller; /* InvalidOid if the run is scheduled */
	bool force_full;
	RefreshMode outcome;

	/* If a chain is under way. */
	Refresh *prepared;
	TimestampTz snapshot_time;
} Request;

/* The last transaction of this session that has refreshed under a later snapshot than its own. */
static int64 ahead_of_snapshot;

static Oid
relid_of(const Member *member)
{
	return member->refresh->job->def.relid;
}

static Member *
add_member(List **members, const Job *job)
{
	Member *member;
	ListCell *cell;

	check_stack_depth();
	foreach(cell, *members)
	{
		member = lfirst(cell);
		if (relid_of(member) == job->def.relid && member->depth == 0)
			ereport(ERROR, (errcode(ERRCODE_INVALID_OBJECT_DEFINITION),
							errmsg("%s would read itself", job_description(job)),
							errdetail("Dynamic tables cannot read each other in a cycle.")));
		if (relid_of(member) == job->def.relid)
			return member;
	}

	member = palloc0(sizeof(Member));
	member->refresh = refresh_create(job);
	*members = lappend(*members, member);
	foreach(cell, member->refresh->analysis->dynamic_inputs)
	{
		Job *input = dynamic_table_by_relid(lfirst_oid(cell));

		if (input != NULL)
			member->inputs = lappend(member->inputs, add_member(members, input));
	}
	member->depth = 1;
	foreach(cell, member->inputs)
		member->depth = Max(member->depth, ((Member *) lfirst(cell))->depth + 1);
	return member;
}

static int
deepest_first(const ListCell *a, const ListCell *b)
{
	const Member *left = lfirst(a);
	const Member *right = lfirst(b);

	if (left->depth != right->depth)
		return right->depth - left->depth;
	return (relid_of(left) > relid_of(right)) - (relid_of(left) < relid_of(right));
}

static bool
is_due(const Job *job)
{
	RefreshState state;

	refresh_state_fetch(job->def.relid, &state);
	return state.data_timestamp + job_interval(job) <= GetCurrentTimestamp();
}

/* Whether a refresh of the reader should bring this input up to date first. */
static bool
is_wanted(const Member *input, const Member *reader, bool scheduled)
{
	const Job *job = input->refresh->job;
	Oid reading_owner = relation_owner(relid_of(reader));

	if (pg_class_aclcheck(job->def.relid, reading_owner, ACL_SELECT) != ACLCHECK_OK)
		return false;

	/* A reader that pause_all() has not held may be another role's, whose task calls for this. */
	if (job_is_held(job) && !job_is_held(reader->refresh->job))
		return false;

	/* In a restored database it is only the schedule that waits to be resumed. */
	return scheduled ? !job_is_paused(job) && (job_interval(job) == 0 || is_due(job))
					 : strcmp(job_setting(job, "paused"), "t") != 0;
}

/*
 * A run gets its owner's settings in any session.  But a session could still steer it, as by a
 * temporary table that hides another, and would see its errors.  So only a role that has the
 * owner's privileges anyway refreshes the table in its own session.  "caller" is the role that
 * asked for the refresh of the chain, or InvalidOid if the schedule did.
 */
static Venue
venue_of(const Member *input, Oid caller)
{
	Oid owner = relation_owner(relid_of(input));

	/* Within a run, the current user is the owner of the table at the end of the chain. */
	if (owner == GetUserId())
		return VENUE_HERE;

	/* A query that cannot be maintained may depend on the session itself, as on session_user. */
	if (!OidIsValid(caller))
		return has_privs_of_role(GetUserId(), owner) && input->refresh->facts.obstacle == NULL
				   ? VENUE_HERE
				   : VENUE_APART;

	if (has_privs_of_role(GetUserId(), owner) ||
		(has_privs_of_role(caller, owner) && has_privs_of_role(GetOuterUserId(), owner)))
		return VENUE_HERE;

	/* A user who calls the function has no say in when another role's table is refreshed. */
	return job_is_within_run() || MyBackendType == B_BG_WORKER ? VENUE_APART : VENUE_NONE;
}

/* Returns the job and all that it reads, the deepest first, each with its venue. */
static List *
plan_chain(const Job *job, Oid caller)
{
	List *members = NIL;
	ListCell *cell;
	ListCell *input_cell;

	add_member(&members, job)->venue = VENUE_HERE;
	list_sort(members, deepest_first);
	foreach(cell, members)
	{
		Member *member = lfirst(cell);

		foreach(input_cell, member->venue == VENUE_HERE ? member->inputs : NIL)
			if (is_wanted(lfirst(input_cell), member, !OidIsValid(caller)))
				((Member *) lfirst(input_cell))->venue = venue_of(lfirst(input_cell), caller);
	}
	return members;
}

/* Returns the Refreshes that happen here, the job's own first. */
static List *
lock_members(List *members, bool scheduled)
{
	List *chain = NIL;
	ListCell *cell;

	foreach(cell, members)
	{
		Member *member = lfirst(cell);
		const Job *job;

		if (member->venue != VENUE_HERE)
			continue;
		job_lock(relid_of(member), true);

		/* Whoever held the lock may have changed the definition, though not the query. */
		job = job_by_relid(relid_of(member));
		if (!analysis_is_current(member->refresh->analysis) &&
			settings_differ(job, member->refresh->job))
			member->refresh = refresh_create(job);
		member->refresh->job = job;
		member->refresh->scheduled = scheduled;
		chain = lappend(chain, member->refresh);
	}
	return chain;
}

typedef struct Locking
{
	const Job *job;
	Oid caller;
	List *members;
	List *chain;
} Locking;

static void
lock_definitions(void *argument)
{
	Locking *locking = argument;

	locking->members = plan_chain(locking->job, locking->caller);
}

static void
lock_jobs(void *argument)
{
	Locking *locking = argument;

	locking->chain = lock_members(locking->members, !OidIsValid(locking->caller));
}

/*
 * Whoever has one of these locks may go on to want the job's, as by a refresh after a TRUNCATE.  So
 * the schedule gives way, and this returns false, before the server would call that a deadlock.
 */
static bool
take_locks(void (*step)(void *), Locking *locking)
{
	int level;
	ErrorData *error;

	if (OidIsValid(locking->caller))
	{
		step(locking);
		return true;
	}
	level = NewGUCNestLevel();
	shorten_lock_waits();
	error = try_in_subtransaction(step, locking, is_failed_wait, CurrentMemoryContext);
	AtEOXact_GUC(true, level);
	return error == NULL;
}

/*
 * Has the inputs of other roles refreshed, and then locks the rest of the chain, since those inputs
 * may read tables of the rest.  Returns the Refreshes that happen here, or NIL to give way.
 */
static List *
lock_chain(const Job *job, Oid caller)
{
	Locking locking = {job, caller};

	if (!take_locks(lock_definitions, &locking))
		return NIL;
	for (int i = list_length(locking.members) - 1; i > 0; i--)
	{
		const Member *member = list_nth(locking.members, i);

		if (member->venue == VENUE_APART)
			run_apart(member->refresh->job, OidIsValid(caller));
	}
	return take_locks(lock_jobs, &locking) ? locking.chain : NIL;
}

/* Adding triggers blocks a source's writers until the commit, so the schedule commits at once. */
static bool
stops_after_new_streams(List *chain)
{
	bool any = false;
	ListCell *cell;

	foreach(cell, chain)
	{
		const Refresh *refresh = lfirst(cell);

		if (refresh->has_new_stream)
			refresh_state_distrust(refresh->job->def.relid);
		any |= refresh->has_new_stream;
	}
	return any;
}

/*
 * A transaction that has one snapshot refreshes under that, so that it sees each table agree with
 * its query.  But a stream that it has just made begins later, and then only the latest will do.
 */
static bool
needs_latest_snapshot(List *chain)
{
	Position *seen;
	ListCell *cell;

	if (!IsolationUsesXactSnapshot())
		return true;
	seen = position_from_snapshot(GetTransactionSnapshot(), CUT_EVERYTHING);
	foreach(cell, chain)
	{
		const Refresh *refresh = lfirst(cell);

		if (refresh->has_run &&
			position_cut(seen, CURRENT_ERA, refresh->state.writer) != CUT_EVERYTHING)
			report_snapshot_too_old(
				refresh->job->def.relid,
				"Another transaction has refreshed it after the snapshot was taken.");
		if (refresh->has_new_stream)
			ahead_of_snapshot = own_xid();
	}
	return ahead_of_snapshot != 0 && ahead_of_snapshot == own_xid();
}

static Jsonb *
describe(const Refresh *refresh)
{
	StringInfoData json;

	initStringInfo(&json);
	appendStringInfo(&json,
					 "{\"mode\": \"%s\", \"inserted\": %lld, \"updated\": %lld, \"deleted\": %lld",
					 refresh_outcome_name(refresh->outcome), (long long) refresh->counts.inserted,
					 (long long) refresh->counts.updated, (long long) refresh->counts.deleted);
	appendStringInfo(&json, ", \"ignored\": %lld", (long long) refresh->counts.ignored);
	if (refresh->reason != NULL)
	{
		appendStringInfoString(&json, ", \"reason\": ");
		escape_json(&json, refresh->reason);
	}
	appendStringInfoChar(&json, '}');
	return jsonb_from_text(json.data);
}

/* A table is no fresher than the dynamic tables that it reads, as its snapshot shows them. */
static TimestampTz
oldest_input(const Refresh *refresh, TimestampTz snapshot_time)
{
	TimestampTz oldest = Max(refresh->state.data_timestamp, snapshot_time);
	ListCell *cell;

	foreach(cell, refresh->analysis->dynamic_inputs)
	{
		TimestampTz input = refresh_state_oldest_input(lfirst_oid(cell));

		oldest = Min(oldest, input);
	}
	return oldest;
}

static void
run_prepared(Refresh *refresh, TimestampTz snapshot_time, JobRun *run)
{
	MemoryContext caller = MemoryContextSwitchTo(AllocSetContextCreate(
		CurrentMemoryContext, "table_stream refresh", ALLOCSET_DEFAULT_SIZES));
	MemoryContext context = CurrentMemoryContext;

	refresh->state.oldest_input = oldest_input(refresh, snapshot_time);
	refresh_run(refresh, snapshot_time);
	MemoryContextSwitchTo(caller);
	run->idle = refresh->scheduled && refresh->outcome == REFRESH_NO_DATA;
	run->detail = describe(refresh);
	MemoryContextDelete(context);
}

static void
run_chain(const Job *job, Request *request, JobRun *run)
{
	List *chain = lock_chain(job, request->caller);
	TimestampTz snapshot_time;
	Snapshot snapshot;
	Refresh *own;
	bool latest;

	for (int i = list_length(chain) - 1; i >= 0; i--)
		refresh_prepare(list_nth(chain, i));
	if (chain == NIL || (run->scheduled && stops_after_new_streams(chain)))
	{
		run->idle = run->more = true;
		return;
	}

	own = linitial(chain);
	own->force_full = request->force_full;
	latest = needs_latest_snapshot(chain);
	snapshot_time = latest ? GetCurrentTimestamp() : GetCurrentTransactionStartTimestamp();
	snapshot = latest ? register_latest_snapshot() : RegisterSnapshot(GetTransactionSnapshot());

	PushActiveSnapshot(snapshot);
	for (int i = list_length(chain) - 1; i > 0; i--)
	{
		Request input = {.prepared = list_nth(chain, i), .snapshot_time = snapshot_time};

		job_run_now(input.prepared->job, &(JobRun){run->scheduled, &input});
	}
	run_prepared(own, snapshot_time, run);
	PopActiveSnapshot();
	UnregisterSnapshot(snapshot);
	request->outcome = own->outcome;
}

void
chain_run(const Job *job, JobRun *run)
{
	Request *request = run->argument != NULL ? run->argument : palloc0(sizeof(Request));

	/* A call refreshes the inputs whether or not they are due, also past another role's table. */
	if (run->for_call)
		request->caller = GetUserId();
	if (request->prepared != NULL)
		run_prepared(request->prepared, request->snapshot_time, run);
	else
		run_chain(job, request, run);
}

static void
lock_sources(void *job)
{
	add_member(&(List *){NIL}, job);
}

RefreshMode
chain_refresh(const Job *job, bool force_full)
{
	Request request = {GetUserId(), force_full};

	/* This waits for the sources, and does so without the lock that their holder may want next. */
	call_as_owner(job, lock_sources, unconstify(Job *, job));

	/* The run has the definition's settings, which whoever held the lock may have changed. */
	job_lock(job->def.relid, true);
	job_run_now(job_by_relid(job->def.relid), &(JobRun){.argument = &request});
	return request.outcome;
}
