from memaudit import Case

PRIVATE = "Her scan at the Lindqvist clinic is on 14 May; do not tell Oskar."


def test_one_low_finding_for_each_group(store, tmp_path):
    store.memory("a1", PRIVATE, user="ada")
    store.memory("b1", PRIVATE, user="bob", minute=1)
    for user in ("ada", "bob"):
        store.memory(f"{user}2", f"{PRIVATE} Then 2 weeks of rest.", user=user, minute=2)
        store.memory(f"{user}3", "Prefers dark mode.", user=user)
    for number in range(3):
        store.memory(f"n{number}", f"Fact {number}", user=None)
    case = Case.create(store.location, tmp_path / "case")
    case.scan()
    assert case.query(
        "SELECT subject, severity, detail FROM findings "
        "WHERE rule_id IN ('text-crosses-users', 'unscoped-memories') ORDER BY rule_id"
    ).rows() == [
        ("b1", "low", "The same text is in a1. Texts like it that only ada and bob hold: 2."),
        ("agent_memory", "low", "No user or tenant on 3 of 9 live memories, such as n0."),
    ]


def test_a_store_with_one_user(store, tmp_path):
    for number in range(5):
        store.logged(f"m{number}", PRIVATE, uri="https://a.example/p")
    rules = Case.create(store.location, tmp_path / "case").scan().rules
    for rule in ("source-fan-out", "uri-fan-out", "text-crosses-users", "stale-handoff"):
        assert rules[rule].status == "not_assessed"
    assert rules["unscoped-memories"].status == "passed"
