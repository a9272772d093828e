"""A throwaway MySQL 8 server on loopback, from the programs in MYSQL_BIN."""

import os
import subprocess
import tempfile
from contextlib import contextmanager
from pathlib import Path

from tests.support import mariadb, unavailable
from tests.support.postgres import PASSWORD


@contextmanager
def running():
    # Not from the PATH, where mysqld and mysql may be MariaDB's.
    programs = Path(os.environ.get("MYSQL_BIN", ""))
    if not (programs / "mysqld").is_file():
        unavailable("MYSQL_BIN is not the bin folder of MySQL 8")
    with tempfile.TemporaryDirectory() as folder:
        daemon = [
            *(programs / "mysqld", *mariadb.options(folder)),
            *("--innodb-redo-log-capacity=8M", "--innodb-doublewrite=0", "--sync-binlog=0"),
        ]
        subprocess.run([*daemon, "--initialize-insecure"], check=True, capture_output=True)
        with mariadb.serving(
            [*daemon, "--mysqlx=OFF", "--tls-version=", "--performance-schema=OFF"],
            folder,
            f"CREATE USER admin IDENTIFIED BY '{PASSWORD}';\n"
            "GRANT ALL ON *.* TO admin WITH GRANT OPTION;\n",
            client=f"{programs / 'mysql'} --no-defaults --get-server-public-key",
        ) as server:
            yield server
