"""A throwaway PostgreSQL server on loopback."""

import itertools
import os
import shutil
import socket
import subprocess
import tempfile
from contextlib import contextmanager
from importlib.util import find_spec
from pathlib import Path

from tests.support import unavailable

PASSWORD = "s3cret-Zq81"


class Server:
    def __init__(self, port):
        self.port = port
        self._numbers = itertools.count()

    def url(self, database, user="postgres", password=PASSWORD):
        login = f"{user}:{password}" if password else user
        return f"postgresql://{login}@127.0.0.1:{self.port}/{database}"

    def new_database(self, options=""):
        name = f"test_{next(self._numbers)}"
        with connect(self.url("postgres")) as db:
            db.execute(f"CREATE DATABASE {name} {options}")
        return self.url(name)


def connect(url):
    import psycopg

    return psycopg.connect(url, autocommit=True)


def free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


@contextmanager
def running(programs=None):
    """`programs` is the bin folder of a server other than the installed one."""
    if not (find_spec("psycopg") and find_spec("adbc_driver_postgresql")):
        unavailable("the `postgres` and `test` extras are not installed")
    programs = programs or installed_programs()
    # PostgreSQL refuses to run as root.
    user = "nobody" if os.geteuid() == 0 else None
    with tempfile.TemporaryDirectory() as folder:
        data, port = f"{folder}/data", free_port()
        Path(folder, "password").write_text(PASSWORD)
        if user:
            shutil.chown(folder, user)

        def run(program, *arguments):
            command = [programs / program, "-D", data, *arguments]
            subprocess.run(command, user=user, cwd=folder, check=True, stdout=subprocess.DEVNULL)

        run(
            "initdb",
            "-Upostgres",
            "-Ascram-sha-256",
            "--pwfile=password",
            "-EUTF8",
            "--locale=C",
            "-N",
        )
        settings = f"-h 127.0.0.1 -p {port} -k {folder} -F"
        run("pg_ctl", "-w", "-l", f"{folder}/log", "-o", settings, "start")
        try:
            yield Server(port)
        finally:
            run("pg_ctl", "-m", "immediate", "stop")


def installed_programs():
    # Debian keeps the server's programs off the PATH.
    found = sorted(Path("/usr/lib/postgresql").glob("*/bin/initdb")) or [shutil.which("initdb")]
    if not found[-1]:
        unavailable("no PostgreSQL server is installed (initdb was not found)")
    return Path(found[-1]).resolve().parent
