import gc
import re
from importlib.util import find_spec
from types import SimpleNamespace

import pytest

import memaudit
from memaudit.resources import SAMPLE_DATA
from sample_data import generate
from tests.support import mariadb, mysql, nosql, postgres, unavailable
from tests.support.legacy import make_legacy  # noqa: F401
from tests.support.stores import Store

_NEEDS_MORE = re.compile(r"\w+_server|browser|cluster|semantic_extra")
# A fixture that chooses its server by a parameter asks for it only once it runs.
_NAMES_A_SERVER = re.compile(r"(\w+_)?(postgres|pgvector|mariadb|mysql|redis|mongodb)(_\w+)?")


def pytest_collection_modifyitems(items):
    """Marks what needs a server, a browser, a cluster or a model: `make test-integration`."""
    for item in items:
        parameters = item.callspec.params.values() if hasattr(item, "callspec") else ()
        words = [each for each in parameters if isinstance(each, str)]
        if any(map(_NEEDS_MORE.fullmatch, item.fixturenames)) or any(
            map(_NAMES_A_SERVER.fullmatch, words)
        ):
            item.add_marker(pytest.mark.integration)


def pytest_collection_finish():
    """The collector would otherwise walk every module and test, many times in each audit."""
    gc.freeze()
    gc.set_threshold(50_000)


@pytest.fixture(scope="session")
def semantic_extra():
    if not all(map(find_spec, ["sentence_transformers", "usearch"])):
        unavailable("The semantic extra is not installed. Run: make semantic")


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
