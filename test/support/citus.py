"""A Citus cluster of a coordinator and two workers, which reach each other by unix sockets."""

import contextlib
import functools
import itertools
import subprocess
from pathlib import Path

import pytest
from psycopg.errors import ObjectInUse

from cluster import PORT, wait_until
from decoding import has_plugin_list, logical_cluster
from outside import skip_for_want_of

SETTINGS = {
    "shared_preload_libraries": "citus, table_stream",
    "citus.enable_statistics_collection": "off",
    "citus.node_conninfo": "sslmode=disable",
    "citus.shard_count": 4,
    "citus.defer_shard_delete_interval": "1s",
    "citus.recover_2pc_interval": "1s",
    "max_worker_processes": 32,
}


def has_citus(installation):
    folder = subprocess.check_output([installation.bindir / "pg_config", "--sharedir"], text=True)
    return Path(folder.strip(), "extension", "citus.control").exists()


def need_citus(installation):
    if not has_citus(installation):
        skip_for_want_of("Citus")


def citus_node(make_cluster, settings=None):
    node = logical_cluster(make_cluster, {**SETTINGS, **(settings or {})}, start=False)

    # A node connects to itself under this name, which is "localhost" by default.
    node.configure({"citus.local_hostname": node.directory})
    if has_plugin_list(node):
        node.configure({"output_plugin_libraries": "pgoutput, citus, table_stream"})
    return node.start()


class Citus:
    def __init__(self, make_cluster):
        self.nodes = [citus_node(make_cluster) for _ in range(3)]
        self.coordinator, *self.workers = self.nodes
        self._numbers = itertools.count(1)

    def create_database(self, extension=True):
        """Create it on every node, and return the coordinator's."""
        name = f"citus_{next(self._numbers)}"
        for node in self.nodes:
            node.create_database(name, extension=False).execute("CREATE EXTENSION citus")
        database = self.coordinator.database(name)
        database.execute("SELECT citus_set_coordinator_host(%s, %s)",
                         [str(self.coordinator.directory), PORT])
        for worker in self.workers:
            database.execute("SELECT citus_add_node(%s, %s)", [str(worker.directory), PORT])
        if extension:
            database.execute("CREATE EXTENSION table_stream")
        return database

    def drop_database(self, database):
        def drop(node):
            """The daemon of Citus does not end while it waits for a connection of its own."""
            with contextlib.suppress(ObjectInUse):
                node.database(database.name).drop()
                return True

        for node in self.nodes:
            wait_until(functools.partial(drop, node), "the database to be dropped")


class Shards:
    """Moves the shards of the table t about, and looks at what the workers hold."""

    def __init__(self, citus, db):
        self.db = db
        self.workers = [worker.database(db.name) for worker in citus.workers]
        self.hosts = [str(worker.directory) for worker in citus.workers]

    def of(self, key):
        return self.db.value("SELECT get_shard_id_for_distribution_column('t', %s)", [key])

    def host_of(self, shard):
        return self.db.value("SELECT nodename FROM pg_dist_shard_placement WHERE shardid = %s",
                             [shard])

    def move(self, key, mode="block_writes", function="table_stream.move_shard", session=None):
        """Move the shard that holds the key to the other worker."""
        origin = self.host_of(shard := self.of(key))
        (destination,) = set(self.hosts) - {origin}
        (session or self.db).execute(f"SELECT {function}(%s, %s, %s, %s, %s, '{mode}')",
                                     [shard, origin, PORT, destination, PORT])

    def split(self, key, mode="block_writes", function="table_stream.split_shard", session=None):
        (session or self.db).execute(f"""
            SELECT {function}(shardid,
                ARRAY[((shardminvalue::int8 + shardmaxvalue::int8) / 2)::text],
                ARRAY(SELECT nodeid FROM pg_dist_node WHERE groupid > 0), '{mode}')
            FROM pg_dist_shard WHERE shardid = %s""", [self.of(key)])

    def clean_up(self):
        """Have Citus drop the old placements now."""
        def is_clean():
            with contextlib.closing(self.db.connect()) as session:
                session.execute("CALL citus_cleanup_orphaned_resources()")
                return not session.rows("TABLE pg_dist_cleanup")

        wait_until(is_clean, "Citus to clean up")

    def on_workers(self, query):
        return sum(worker.value(query) for worker in self.workers)

    def wait_for(self, streams, kept=0):
        """Until the workers have so many streams, and keep so many old placements."""
        wait_until(lambda: (streams, kept) == (
            self.on_workers("SELECT count(*) FROM table_stream.streams"),
            self.on_workers("SELECT count(*) FROM pg_namespace WHERE nspname ~ 'stream_kept'")),
            f"{streams} streams on the workers, and {kept} old placements", timeout=30)


@pytest.fixture(scope="module")
def citus(installation, make_module_cluster):
    need_citus(installation)
    return Citus(make_module_cluster)
