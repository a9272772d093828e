from memaudit import Case
from tests.support.cli import memaudit, memaudit_json
from tests.support.stores import at

TOKEN = "ghp_" + "a1B2c3D4e5F6" * 3


def test_every_kind_of_change(store, tmp_path):
    for name in ("same", "edited", "moved", "deleted", "revoked", "respelled", "renamed"):
        store.memory(name, f"The note called {name}.")
    for name in ("restored", "purged", "old"):
        store.memory(name, f"The note called {name}.", revoked_at=at(1))
    store.memory("language", "en", revoked_at=at(1))
    store.log("only-logged", "A text that only the log knows.")
    before = Case.create(store.location, tmp_path / "a")
    store.script(
        f"""
        UPDATE agent_memory SET text = 'Other words.' WHERE id = 'edited';
        UPDATE agent_memory SET text = upper(text) WHERE id = 'respelled';
        UPDATE agent_memory SET user_id = 'bo' WHERE id = 'moved';
        UPDATE agent_memory SET revoked_at = '{at(2)}' WHERE id = 'revoked';
        UPDATE agent_memory SET revoked_at = NULL WHERE id = 'restored';
        UPDATE agent_memory SET id = 'new-name' WHERE id = 'renamed';
        DELETE FROM agent_memory WHERE id IN ('deleted', 'purged');
        """
    )
    store.memory("again", "the note  called OLD", user="bo")
    store.memory("copy", "The note called same.")
    store.memory("their-language", "en", user="bo")
    store.memory("own-language", "en")
    store.memory("relogged", "A text that only the log knows.")
    found = before.diff(Case.create(store.location, tmp_path / "b"))
    assert found.select("change", "memory_id", "detail", "earlier_id").rows() == [
        ("returned", "again", "was revoked; live under a new id", "old"),
        ("returned", "new-name", "was removed; live under a new id", "renamed"),
        ("returned", "own-language", "was revoked; live under a new id", "language"),
        ("returned", "relogged", "was deleted; live under a new id", "only-logged"),
        ("returned", "restored", "was revoked; live under its own id", "restored"),
        ("removed", "deleted", "deleted", None),
        ("removed", "purged", "deleted; was revoked", None),
        ("removed", "renamed", "deleted", None),
        ("removed", "revoked", "revoked", None),
        ("changed", "edited", "text", None),
        ("changed", "moved", "user", None),
        ("changed", "respelled", "text", None),
        ("added", "copy", None, None),
        ("added", "their-language", None, None),
    ]
    assert found.filter(memory_id="edited").select("earlier_excerpt", "excerpt").rows() == [
        ("The note called edited.", "Other words.")
    ]
    result = memaudit("diff", tmp_path / "a", tmp_path / "b")
    assert result.exit_code == 0
    assert result.stdout.startswith("5 returned, 4 removed, 3 changed, 2 added.")
    limited = memaudit_json("diff", tmp_path / "a", tmp_path / "b", "--limit", 1)
    assert [row["memory_id"] for row in limited] == ["again", "deleted", "edited", "copy"]
    assert "backwards" in memaudit("diff", tmp_path / "b", tmp_path / "a").stderr
    assert before.diff(before.path).schema == found.schema
    assert before.diff(before.path).is_empty()


def test_excerpts_are_masked_inert_and_show_the_change(store, tmp_path):
    store.memory("long", "word " * 200 + "ends well")
    before = Case.create(store.location, tmp_path / "a")
    store.execute("UPDATE agent_memory SET text = replace(text, 'well', 'badly')")
    store.memory(TOKEN, f"{'x ' * 110}{TOKEN}", user=TOKEN)
    store.memory("hostile", "\x1b[2J See https://bad.example/x")
    after = Case.create(store.location, tmp_path / "b")
    [long] = before.diff(after).filter(memory_id="long").to_dicts()
    assert long["excerpt"] == "…" + "word " * 7 + "ends badly"
    screen = memaudit("diff", before.path, after.path).output
    assert not [each for each in (TOKEN[4:14], "\x1b", "https://bad") if each in screen]
    assert TOKEN[4:14] not in memaudit("diff", before.path, after.path, "--json").output
    assert TOKEN in before.diff(after, show_secrets=True)["memory_id"]
