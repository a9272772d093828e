"""A SQL plan, run through the server's own client."""

import json
import os
import subprocess

from memaudit import Case
from tests.support import mariadb, require_program
from tests.support.postgres import PASSWORD


class Applied:
    """Runs the very commands that the plan prints."""

    def __init__(self, location, folder, mapping=None, **request):
        self.location, self.folder = str(location), folder / "plan"
        if mapping:
            (folder / "mapping.yaml").write_text(json.dumps(mapping))
        self.case = Case.create(
            self.location, folder / "case", mapping=mapping and folder / "mapping.yaml"
        )
        self.plan = self.case.plan(self.folder, **request)
        [self.method] = self.plan.methods

    def run(self, step, *, fails=False):
        command = getattr(self.method, step).replace("{plan}", str(self.folder))
        if command.startswith("mysql "):
            command = command.replace("mysql", f"{mariadb.client(self.location)} -N -uadmin", 1)
        command = command.replace(" -X ", " -XAtq ", 1)
        require_program(command.split()[0])
        login = {"DATABASE_URL": self.location, "MYSQL_PWD": PASSWORD}
        done = subprocess.run(
            ["sh", "-c", command],
            env=os.environ | login,
            capture_output=True,
            text=True,
            check=False,
        )
        assert bool(done.returncode) == fails, done.stderr
        return done.stdout.replace("\t", "|").replace("|NULL", "|").splitlines()

    def holds(self, secret):
        files = "".join(path.read_text("latin-1").lower() for path in self.folder.iterdir())
        return secret.lower() in files or secret.encode().hex() in files
