from types import SimpleNamespace

import pytest

import memaudit
from memaudit.resources import SAMPLE_DATA
from sample_data import generate
from tests.support import mariadb, mysql, nosql, postgres
from tests.support.legacy import make_legacy  # noqa: F401
from tests.support.stores import Store


@pytest.fixture(scope="session")
def postgres_server():
    with postgres.running() as server:
        yield server


@pytest.fixture(scope="session")
def mariadb_server():
    with mariadb.running() as server:
        yield server


@pytest.fixture(scope="session")
def mysql_server():
    with mysql.running() as server:
        yield server


@pytest.fixture(scope="session")
def redis_server():
    with nosql.running_redis() as server:
        yield server


@pytest.fixture(scope="session")
def mongodb_server():
    with nosql.running_mongodb() as server:
        yield server


@pytest.fixture
def store(tmp_path):
    """An empty SQLite store, alone in its folder."""
    (tmp_path / "store").mkdir()
    made = Store(tmp_path / "store" / "memory.db")
    yield made
    made.db.close()


@pytest.fixture
def postgres_store(postgres_server):
    made = Store(postgres_server.new_database())
    yield made
    made.db.close()


@pytest.fixture
def mariadb_store(mariadb_server):
    made = Store(mariadb_server.new_database())
    yield made
    made.db.close()


@pytest.fixture(params=["store", "postgres_store"])
def any_store(request):
    return request.getfixturevalue(request.param)


@pytest.fixture(scope="session")
def incident(tmp_path_factory):
    """The sample incident, audited. Copy the store or the case before changing either."""
    folder = tmp_path_factory.mktemp("incident")
    answers = generate.build(folder / "store.db")
    policy = SAMPLE_DATA / "policy.yaml"
    report = memaudit.audit(folder / "store.db", folder / "case", policy=policy)
    return SimpleNamespace(
        store=folder / "store.db",
        policy=policy,
        answers=answers,
        report=report,
        case=memaudit.Case(folder / "case"),
    )
