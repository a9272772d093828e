"""Git's objects, and the log of recalls."""

import hashlib
import json
from contextlib import suppress
from types import SimpleNamespace

import memaudit
from memaudit.connectors.history.git.commits import Walk
from memaudit.connectors.history.git.repository import UnreadableError
from tests.fuzz.mutation import TOKENS, mutated, reshaped

GIT_TOKENS = [*TOKENS, b"40000 ", b"100644 a.md\0", b"\nparent ", b"\ntree ", b" 99999999999 +0"]
PATH = (b"notes", b"a.md")


def repository(damage):
    """What `git cat-file` would give of a line of three commits, and a merge."""
    objects = {}

    def add(kind, body):
        body = damage(body)
        objects[name := hashlib.sha1(body).hexdigest(), kind] = body
        return name

    commits = []
    for number, parents in enumerate([(), (0,), (1,), (2, 0)]):
        inner = add("tree", b"100644 a.md\0" + bytes([number]) * 20)
        tree = add("tree", b"40000 notes\0" + bytes.fromhex(inner))
        lines = [f"tree {tree}", *(f"parent {commits[each]}" for each in parents)]
        lines += [f"{role} R <r@a.example> {number} +0100" for role in ("author", "committer")]
        commits.append(add("commit", "\n".join(lines).encode() + b"\n\nChange"))
    return SimpleNamespace(head=commits[-1], is_shallow=False, read=lambda *key: objects.get(key))


def test_damaged_git_objects_are_walked_parents_first(fuzz):
    assert len(list(Walk(repository(bytes), [PATH]).changes())) == 4

    def check(given):
        walk = Walk(given, [PATH])
        with suppress(UnreadableError):
            assert walk.at_head().keys() <= {PATH}
            assert {change.path for _, change in walk.changes()} <= {PATH}
        order = walk.sequences()
        for commit in walk.visited.values():
            assert all(order.get(parent, -1) < order[commit.id] for parent in commit.parents)

    def make(rng):
        return repository(lambda raw: mutated(rng, raw, GIT_TOKENS) if rng.random() < 0.2 else raw)

    fuzz.seeded(check, make, 1000)


def test_every_line_of_recalls_is_kept_or_listed(fuzz, tmp_path_factory):
    recall = {"at": "2026-04-02T02:00:00Z", "session_id": "s1", "memory_ids": ["m1", 7]}

    def check(lines):
        folder = tmp_path_factory.mktemp("recalls")
        (folder / "a.md").write_text("tea")
        (folder / "r.jsonl").write_bytes(b"\n".join(lines))
        case = memaudit.Case.create(folder / "a.md", folder / "case", recalls=folder / "r.jsonl")
        kept = case.query("SELECT count(DISTINCT retrieval) FROM recalls").item()
        lost = case.query("SELECT count(*) FROM problems WHERE effect = 'lost'").item()
        assert kept + lost >= len(lines)

    def make(rng):
        lines = [json.dumps(reshaped(rng, recall)).encode() for _ in range(150)]
        lines += [b"{" + mutated(rng, json.dumps(recall).encode()[1:]) for _ in range(50)]
        return [json.dumps(recall).encode(), *(line.replace(b"\n", b"") for line in lines)]

    fuzz.seeded(check, make, 2)
