"""Runs a plan's own commands, and searches a database's dump for what it left."""

import os
import shlex
import subprocess
import sys
from pathlib import Path
from urllib.parse import urlsplit

from tests.support import mariadb, postgres, require_program
from tests.support.postgres import PASSWORD


def apply(plan, folder, step="apply"):
    """Every part of the plan, in order."""
    return "".join(
        _shell(command.replace("{plan}", shlex.quote(str(folder))), method.store or "").decode()
        for method in plan.methods
        if (command := getattr(method, step))
    )


def _shell(command, location):
    program, _, rest = command.partition(" ")
    if program == "mysql":
        program = f"{mariadb.client(location)} -uadmin"
    elif program == "python":
        program = sys.executable
    require_program(program.split()[0])
    login = {"DATABASE_URL": location, "MYSQL_PWD": PASSWORD, "PGPASSWORD": PASSWORD}
    done = subprocess.run(
        ["sh", "-c", f"{program} {rest}"], env=os.environ | login, capture_output=True, check=False
    )
    assert not done.returncode, done.stdout + done.stderr
    return done.stdout


def dump(location):
    location, url = str(location), urlsplit(str(location))
    if url.scheme == "postgresql":
        program = Path(os.environ.get("PGVECTOR_BIN") or postgres.installed_programs(), "pg_dump")
        return _shell(f"{program} {location}", location)
    if url.scheme == "mysql":
        login = f"--no-defaults --skip-ssl -uadmin -h127.0.0.1 -P{url.port}"
        return _shell(f"mariadb-dump {login} --hex-blob {url.path[1:]}", location)
    return _shell(f"sqlite3 {shlex.quote(location)} .dump", location)


def traces(location, *words):
    """Those of `words` that the dump has, plainly or as hex."""
    dumped = dump(location).lower()
    return [
        word
        for word in words
        if word.lower().encode() in dumped or word.encode().hex().encode() in dumped
    ]
