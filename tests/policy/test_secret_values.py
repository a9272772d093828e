import memaudit
from memaudit.policy.secret_values import secret_values
from memaudit.snapshot.reader import Snapshot


def test_values_are_found_in_plain_repetitive_and_nested_columns(store, tmp_path):
    store.logged("a", uri="https://ada:Nested7valueXq@wiki.example/")
    store.logged("b", kind="password=Kind9valueXq")
    store.logged("c", user="password=Owner3valueXq")
    store.logged("d", "The password is Text5valueXq")
    case = memaudit.Case.create(store.location, tmp_path / "case")
    with Snapshot(case.path / "snapshot") as snapshot:
        found = set(secret_values(snapshot))
    assert found == {"Nested7valueXq", "Kind9valueXq", "Owner3valueXq", "Text5valueXq"}
