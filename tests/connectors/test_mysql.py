import sys
from contextlib import closing

import pytest

from memaudit.connectors.drivers.mysql.database import MySQL
from tests.support.mariadb import PASSWORD
from tests.support.stores import Store


@pytest.fixture(autouse=True)
def home(tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path))
    monkeypatch.delenv("MYSQL_PWD", raising=False)


@pytest.fixture(params=["mariadb", "mysql"])
def server(request):
    return request.getfixturevalue(f"{request.param}_server")


@pytest.fixture
def store(server):
    made = Store(server.new_database())
    yield made
    made.db.close()


def test_the_incident_gives_the_same_findings(store, incident, take):
    store.copy_from(incident.store)
    case = take(store, timezone="Asia/Tokyo")
    case.scan(incident.policy)
    assert set(case.findings()["finding_id"]) == set(incident.case.findings()["finding_id"])
    times = "SELECT memory_id, epoch(created_at) FROM memories ORDER BY ALL"
    assert case.query(times).rows() == incident.case.query(times).rows()
    assert case.manifest.recipes["agent_memory"].dialect == "mysql"
    assert PASSWORD not in case.manifest.model_dump_json()


def test_values_arrive_unconverted(store, take):
    store.script(
        """DROP TABLE agent_memory, memory_write_log;
        CREATE TABLE `my ``notes` (a varbinary(4), b bigint unsigned, body text CHARSET latin1,
            created datetime, deleted bit, `100%` decimal(30, 2), PRIMARY KEY (b, a)) ENGINE MyISAM;
        INSERT INTO `my ``notes` VALUES (x'ff00', 18446744073709551615, 'café',
            '2026-04-02 09:00', 1, 12345678901234567890.10)"""
    )
    case = take(store, timezone="Asia/Tokyo")
    key = [{"type": "integer", "value": str(2**64 - 1)}, {"type": "blob", "value": "ff00"}]
    assert case.query(
        "SELECT native_key, text, hour(created_at), state, extra ->> '100%' FROM memories"
    ).rows() == [(key, "café", 0, "revoked", "12345678901234567890.10")]
    assert "MyISAM, which has no transactions" in " ".join(case.manifest.notices)


def test_a_record_over_the_limit_is_listed(store, take):
    store.script("ALTER TABLE agent_memory MODIFY text longtext")
    store.memory("small")
    store.script("INSERT INTO agent_memory (id, text) VALUES ('big', repeat('x', 17e6))")
    case = take(store)
    assert case.query("SELECT memory_id FROM memories").item() == "small"
    assert case.query("SELECT locator, effect FROM problems").rows() == [
        ("agent_memory row 1 (big)", "lost")
    ]


def test_later_writes_are_not_seen(store):
    store.memory("before")
    with closing(MySQL(store.location)) as database:
        store.memory("after")
        [batch] = database.read(database.tables["agent_memory"], ["id"])
    assert batch["id"].to_pylist() == [b"before"]


def test_logins(server, store, take, refusal, tmp_path, monkeypatch):
    name, password = store.location.rpartition("/")[2], "p@ss/é#1"
    store.memory("m")
    store.script(f"CREATE USER 'ro@t#c' IDENTIFIED BY '{password}'")
    store.script(f"GRANT SELECT ON {name}.* TO 'ro@t#c'")
    with_password = server.url(name, "ro@t#c", password)
    assert take(with_password.replace("mysql:", "oceanbase:")).manifest.rows("memories") == 1
    message = refusal(server.url(name, password="wrong-Zq81"))
    assert "Check the password" in message
    assert "Zq81" not in message

    bare = server.url(name, password=None)
    (tmp_path / ".my.cnf").write_text(f'!includedir /none\n[client]\npassword = "{PASSWORD}"\n')
    MySQL(bare).close()
    (tmp_path / ".my.cnf").write_text(f"password = {PASSWORD}\n")
    assert PASSWORD not in refusal(bare)
    monkeypatch.setenv("MYSQL_PWD", PASSWORD)
    MySQL(f"mariadb://admin@/{name}?unix_socket={server.socket}").close()
    refusal(f"{bare}?ssl-mode=REQUIRED")  # This server has no TLS.
    assert "did you mean ssl_ca?" in refusal(f"{bare}?sslca=ca.pem")
    assert "names no database" in refusal(server.url(""))
    monkeypatch.setitem(sys.modules, "pymysql", None)
    assert "`mysql` extra" in refusal(bare)
