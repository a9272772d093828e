"""A throwaway MariaDB server on loopback."""

import itertools
import os
import shutil
import subprocess
import tempfile
import time
from contextlib import contextmanager
from importlib.util import find_spec
from pathlib import Path
from urllib.parse import urlsplit

from tests.support import unavailable
from tests.support.postgres import PASSWORD, free_port

_CLIENTS = {}


class Server:
    def __init__(self, port, socket):
        self.port = port
        self.socket = socket
        self._numbers = itertools.count()

    def url(self, database, user="admin", password=PASSWORD):
        login = f"{user}:{password}" if password else user
        return f"mysql://{login}@127.0.0.1:{self.port}/{database}"

    def new_database(self, options=""):
        name = f"test_{next(self._numbers)}"
        with connect(self.url("mysql")) as db:
            db.cursor().execute(f"CREATE DATABASE {name} {options}")
        return self.url(name)


def connect(url):
    import pymysql

    parts = urlsplit(url)
    return pymysql.connect(
        host=parts.hostname,
        port=parts.port,
        user=parts.username,
        password=parts.password,
        database=parts.path[1:],
        autocommit=True,
        ssl_disabled=True,
        init_command="SET time_zone = '+00:00'",
        client_flag=pymysql.constants.CLIENT.MULTI_STATEMENTS,
    )


def client(url):
    """The command line of the client that belongs to the server at `url`."""
    return _CLIENTS[urlsplit(url).port]


@contextmanager
def running():
    install, daemon = _program("mariadb-install-db"), _program("mariadbd")
    with tempfile.TemporaryDirectory() as folder:
        common = [*options(folder), "--innodb-log-file-size=8M"]
        subprocess.run([install, *common, "--skip-test-db"], check=True, capture_output=True)
        grant = f"GRANT ALL ON *.* TO admin IDENTIFIED BY '{PASSWORD}' WITH GRANT OPTION;\n"
        own_client = "mysql --no-defaults --skip-ssl"
        with serving([daemon, *common, "--skip-ssl"], folder, grant, own_client) as server:
            yield server


def options(folder):
    user = ["--user=root"] if os.geteuid() == 0 else []
    return [
        "--no-defaults",
        f"--datadir={folder}/data",
        "--innodb-flush-log-at-trx-commit=0",
        *user,
    ]


@contextmanager
def serving(daemon, folder, first_statements, client):
    if not find_spec("pymysql"):
        unavailable("the `mysql` extra is not installed")
    server = Server(free_port(), f"{folder}/socket")
    _CLIENTS[server.port] = client
    Path(folder, "init.sql").write_text(first_statements)
    settings = [
        *("--bind-address=127.0.0.1", f"--port={server.port}", f"--socket={server.socket}"),
        *(f"--init-file={folder}/init.sql", f"--log-error={folder}/log"),
        *("--skip-name-resolve", "--max-allowed-packet=64M"),
        # Not UTC, so that a reader who trusts the server's zone is caught.
        *("--default-time-zone=+09:00", "--character-set-server=utf8mb4"),
    ]
    with subprocess.Popen([*daemon, *settings], stderr=subprocess.DEVNULL) as process:
        try:
            _await(server, process, Path(folder, "log"))
            yield server
        finally:
            process.kill()


def _await(server, process, log):
    import pymysql

    deadline = time.monotonic() + 60
    while process.poll() is None and time.monotonic() < deadline:
        try:
            return connect(server.url("mysql")).close()
        except pymysql.OperationalError:
            time.sleep(0.1)
    raise RuntimeError(f"The server did not start:\n{log.read_text()}")


def _program(name):
    # Debian keeps the server off an ordinary user's PATH.
    found = shutil.which(name) or shutil.which(name, path="/usr/sbin")
    if not found:
        unavailable(f"no MariaDB server is installed ({name} was not found)")
    return found
