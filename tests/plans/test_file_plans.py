from tests.plans.file_plans import SECRET, contents, round_trip
from tests.systems.fixtures.files import write


def test_notes_keep_every_other_byte(bench, root):
    cases = {
        "list.md": ("# A\n\n- one\n- bad,\n  more\n- two\n", "# A\n\n- one\n- two\n", "utf-8"),
        "marked.md": ("\ufeff- bad\r\n- é\r\n", "\ufeff- é\r\n", "utf-8"),
        "wide.txt": ("\ufeff- \u0a0a\r\n- bad\r\n- 😀", "\ufeff- \u0a0a\r\n- 😀", "utf-16-be"),
        "latin.md": ("- caf\xe9\n- bad \xe9", "- caf\xe9", "latin-1"),
        'it\'s 100% "odd".md': ("ok\n\n```\nbad\n\nx\n```\n", "", "utf-8"),
        "fence.md": ("- a\u2028b\n\nbad:\n```\nx\n\ny\n```\n- c\n", "- a\u2028b\n\n- c\n", "utf-8"),
    }
    write(root, {name: before.encode(codec) for name, (before, _, codec) in cases.items()})
    write(root, {"skills/x/run.py": "bad()\n\nmore()\n"})
    (root / "list.md").chmod(0o640)
    _, applied = round_trip(bench, root, matches="bad")
    assert applied == {name: after.encode(codec) for name, (_, after, codec) in cases.items()}


def test_rollback_refuses_a_file_changed_since(bench, root):
    write(root, {"a.md": f"- ok\n- bad {SECRET}\n", "b.md": "bad\n"})
    bench.plan(root, matches="bad")
    bench.run("revoke", "--apply")
    assert not any(SECRET.encode() in content for content, _ in contents(bench.path).values())
    write(root, {"a.md": "- ok\n- new\n"})
    assert "1 restored" in bench.run("rollback", "--apply", status=1)
    assert [(root / name).read_text() for name in ("a.md", "b.md")] == ["- ok\n- new\n", "bad\n"]
    [saved] = (bench.folder / "state/memaudit").iterdir()
    assert saved.stat().st_mode & 0o777 == 0o600


def test_link_inside_the_folder_is_edited_once_and_stays_a_link(bench, root):
    write(root, {"AGENTS.md": "- bad\n- ok\n"})
    (root / "GEMINI.md").symlink_to("AGENTS.md")
    _, applied = round_trip(bench, root, matches="bad")
    assert applied == {"AGENTS.md": b"- ok\n", "GEMINI.md": b"- ok\n"}
    assert (root / "GEMINI.md").is_symlink()


def test_link_out_of_the_folder_is_refused_and_store_moves_the_folder(bench, root):
    write(root, {"sub/a.md": "- bad\n- ok\n"})
    bench.plan(root, matches="bad")
    outside = bench.folder / "outside"
    outside.mkdir()
    (root / "sub").rename(outside / "sub")
    (root / "sub").symlink_to(outside / "sub")
    assert "leads out" in bench.run("revoke", "--apply", status=1)
    assert (outside / "sub/a.md").read_text() == "- bad\n- ok\n"
    bench.run("revoke", "--apply", "--store", outside)
    assert (outside / "sub/a.md").read_text() == "- ok\n"


def test_files_of_one_name_in_two_folders_stay_apart(bench, root):
    write(root, {"a/notes/x.md": "- bad\n- ok\n", "b/notes/x.md": "- fine\n"})
    bench.plan([root / "a/notes", root / "b/notes"], matches="bad")
    bench.run("revoke", "--apply")
    assert [(root / name / "notes/x.md").read_text() for name in "ab"] == ["- ok\n", "- fine\n"]
