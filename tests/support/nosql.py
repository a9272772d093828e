"""Throwaway Redis and MongoDB servers on loopback, from the programs in NOSQL_BIN or the PATH."""

import itertools
import os
import shutil
import socket
import subprocess
import sys
import tempfile
import time
from contextlib import contextmanager
from importlib.util import find_spec

from memaudit import Case
from tests.support import unavailable
from tests.support.postgres import PASSWORD, free_port


class RedisServer:
    """`reader` may only read, so every audit in the tests shows that no other command is sent."""

    def __init__(self, port):
        import redis

        self.port = port
        self.client = redis.Redis("127.0.0.1", port, password=PASSWORD, protocol=2)
        rights = ("~*", "+@read", "+@connection")
        self.client.execute_command("ACL", "SETUSER", "reader", "on", f">{PASSWORD}", *rights)

    def new_database(self):
        self.client.flushall()
        return self.url(), self.client

    def url(self, login=f"reader:{PASSWORD}"):
        return f"redis://{login}@127.0.0.1:{self.port}/0"

    def for_writing(self, url):
        return self.url("default")

    def contents(self, client):
        reads = {b"hash": client.hgetall, b"set": client.smembers}
        reads[b"list"] = lambda key: client.lrange(key, 0, -1)
        reads[b"zset"] = lambda key: client.zrange(key, 0, -1, withscores=True)
        return {
            key: (reads.get(client.type(key), client.dump)(key), client.ttl(key) > 0)
            for key in client.scan_iter()
        }


class MongoServer:
    """`reader` may only read, so every audit in the tests shows that no other command is sent."""

    def __init__(self, port):
        import pymongo

        self.port, self._numbers = port, itertools.count()
        with pymongo.MongoClient("127.0.0.1", port) as first:
            first.admin.command("createUser", "root", pwd=PASSWORD, roles=["root"])
        self.client = pymongo.MongoClient("127.0.0.1", port, username="root", password=PASSWORD)
        self.client.admin.command("createUser", "reader", pwd=PASSWORD, roles=["readAnyDatabase"])

    def new_database(self):
        name = f"test_{next(self._numbers)}"
        return self.url(name), self.client[name]

    def url(self, database, login=f"reader:{PASSWORD}"):
        return f"mongodb://{login}@127.0.0.1:{self.port}/{database}?authSource=admin"

    def for_writing(self, url):
        return url.replace(f"reader:{PASSWORD}", "root")

    def contents(self, database):
        names = database.list_collection_names()
        return {name: sorted(map(repr, database[name].find())) for name in names}


@contextmanager
def running_redis(*more):
    options = ["--bind", "127.0.0.1", "--save", "", "--requirepass", PASSWORD, *more, "--dir"]
    with _running("redis-server", "redis", options) as port:
        yield RedisServer(port)


@contextmanager
def running_mongodb():
    options = ["--bind_ip", "127.0.0.1", "--nounixsocket", "--auth"]
    options += ["--wiredTigerCacheSizeGB", "0.25", "--dbpath"]
    with _running("mongod", "pymongo", options) as port:
        server = MongoServer(port)
        with server.client:
            yield server


@contextmanager
def _running(name, driver, options):
    """`options` end in the one that takes the data folder."""
    program = shutil.which(name, path=os.environ.get("NOSQL_BIN"))
    if not (program and find_spec(driver)):
        unavailable(f"{name} is not in NOSQL_BIN or on the PATH, or {driver} is not installed")
    with tempfile.TemporaryDirectory() as folder:
        port = free_port()
        command = [program, "--port", str(port), *options, folder]
        with subprocess.Popen(command, stdout=subprocess.DEVNULL) as process:
            try:
                while not _answers(port):
                    assert process.poll() is None, f"{name} did not start"
                    time.sleep(0.1)
                yield port
            finally:
                process.kill()


def _answers(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


class Planned:
    """A plan made as the reader, whose scripts run as a user who may write."""

    def __init__(self, server, stores, folder, mapping=None, **request):
        self.folder, self._stores, self._mapping = folder / "plan", stores, mapping
        self._target, self._numbers = server.for_writing(stores[0]), itertools.count()
        self.case = self.snapshot()
        self.plan = self.case.plan(self.folder, **request)

    def snapshot(self):
        output = self.folder.with_name(f"case-{next(self._numbers)}")
        return Case.create(self._stores, output, mapping=self._mapping)

    def run(self, script, *arguments, **variables):
        variables |= dict.fromkeys(("REDISCLI_AUTH", "MONGODB_PASSWORD"), PASSWORD)
        done = subprocess.run(
            [sys.executable, self.folder / script, "--store", self._target, *arguments],
            env=os.environ | variables | {"XDG_STATE_HOME": str(self.folder.with_name("state"))},
            capture_output=True,
            text=True,
            check=False,
        )
        assert done.returncode == 0, done.stderr
        return done.stdout

    def holds(self):
        return self.snapshot().recheck(self.folder).held
