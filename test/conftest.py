"""The fixtures that give tests their servers.

scripts/test sets the environment:

    TABLE_STREAM_BINDIR         the installation under test, as printed by scripts/build
    TABLE_STREAM_NEWER_BINDIR   optional: one of a newer major, to restore dumps into
    TABLE_STREAM_LAUNCHER       optional: a command to run the servers under, such as valgrind
    TABLE_STREAM_WRITERS        optional: the prefix of a Python with fastavro and pyorc
    TABLE_STREAM_MOTO           optional: the prefix of a Python with moto
    TABLE_STREAM_JARS           optional: the folder with Apache Kafka and Debezium
    TABLE_STREAM_LONG           1 for the long runs
    TABLE_STREAM_NO_SKIPS       1 to fail a test that lacks a module or a program
"""

import os

import pytest

from cluster import Cluster, Installation, forget_libpq_environment
from outside import Missing

pytest_plugins = ["citus", "endpoints", "loading", "members", "objects_0_2"]

# The clusters whose logs are checked after each test.
watched = []


def pytest_configure():
    forget_libpq_environment()
    if "TABLE_STREAM_BINDIR" not in os.environ:
        raise pytest.UsageError('run scripts/test, or set TABLE_STREAM_BINDIR="$(scripts/build)"')


@pytest.hookimpl(hookwrapper=True)
def pytest_runtest_makereport(item, call):
    report = (yield).get_result()
    if call.excinfo and call.excinfo.errisinstance(Missing):
        refuse_skip(item, report, call.excinfo.value)
    if call.when == "call":
        check_logs(report)


def refuse_skip(item, report, reason):
    if os.environ.get("TABLE_STREAM_NO_SKIPS") == "1" and not item.get_closest_marker("may_skip"):
        report.outcome = "failed"
        report.longrepr = f"{reason}, and --no-skips was given"


def check_logs(report):
    """Fail a test during which a server logged a crash or a leak, and show a failure's logs."""
    trouble = [line for cluster in watched for line in cluster.new_trouble()]
    if trouble:
        report.sections.append(("trouble in the server log", "\n".join(trouble)))
        if not report.failed:
            report.outcome = "failed"
            report.longrepr = f"the server logged: {trouble[0]}"
    if report.failed:
        for cluster in watched:
            report.sections.append((f"end of {cluster.log_path}", cluster.log()[-2000:]))


@pytest.fixture(scope="session")
def long_run():
    """Whether the full-length runs were asked for (scripts/test --long)."""
    return os.environ.get("TABLE_STREAM_LONG") == "1"


@pytest.fixture(scope="session")
def seeds(long_run):
    """seeds("0-2", "0-59") is the range for a short or a long run, unless another is asked for."""
    def choose(short, long):
        wanted = os.environ.get("TABLE_STREAM_SEEDS", long if long_run else short)
        first, _, last = wanted.partition("-")
        return range(int(first), int(last or first) + 1)

    return choose


@pytest.fixture(scope="session")
def installation():
    return Installation.under_test()


@pytest.fixture(scope="session")
def newer_installation():
    """An installation of a newer major; skips the test if there is none."""
    bindir = os.environ.get("TABLE_STREAM_NEWER_BINDIR")
    if not bindir:
        pytest.skip("needs a newer major: scripts/test --restore-into")
    return Installation(bindir)


@pytest.fixture
def plain_allocator(installation):
    """For tests that measure memory."""
    if installation.launcher:
        pytest.skip("a memory checker holds on to freed memory")


def cluster_factory(default_installation):
    made = []

    def make(settings=None, installation=default_installation, start=True, **options):
        cluster = Cluster(installation, settings, **options)
        made.append(cluster)
        watched.append(cluster)
        return cluster.start() if start else cluster

    yield make
    trouble = [line for cluster in made for line in cluster.new_trouble()]
    for cluster in reversed(made):
        watched.remove(cluster)
        cluster.destroy()
    assert not trouble


@pytest.fixture
def make_cluster(installation):
    """Makes started clusters that last for this test.

    make_cluster(settings=None, installation=..., start=True, initdb_options=(), standby_of=None)
    """
    yield from cluster_factory(installation)


@pytest.fixture(scope="module")
def make_module_cluster(installation):
    """Like make_cluster, for fixtures that a module's tests share."""
    yield from cluster_factory(installation)


@pytest.fixture(scope="session")
def make_session_cluster(installation):
    yield from cluster_factory(installation)


@pytest.fixture(scope="session")
def server(make_session_cluster):
    """A default server that this process's tests share: do not stop or reconfigure it."""
    return make_session_cluster()


@pytest.fixture
def db(server):
    """A fresh database, with the extension, on the shared server."""
    database = server.create_database()
    yield database
    database.drop()
