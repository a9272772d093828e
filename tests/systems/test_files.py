import os
import random
import textwrap

import pytest

import memaudit
from memaudit.connectors.files.markdown import split_blocks
from tests.support.cli import error_of
from tests.support.cli import memaudit as run
from tests.systems.fixtures.files import REGISTRY, sample_mcp_memory, sample_openclaw, write


def texts(case, table="memories"):
    return set(case.query(f"SELECT text FROM {table}", show_secrets=True)["text"])


@pytest.mark.parametrize(
    ("content", "expected"),
    [
        ("One\ntwo\n\nThree", [(1, "One\ntwo"), (4, "Three")]),
        (
            "# Title\nText\n1. a\n   - b\n2) c",
            [(1, "# Title"), (2, "Text"), (3, "a\n   - b"), (5, "c")],
        ),
        (
            "Registry:\n\nhttps://a.example\n\nNext",
            [(1, "Registry:\n\nhttps://a.example"), (5, "Next")],
        ),
        ("Run\n```sh\n- a\n\n# b\n```\n\nEnd", [(1, "Run\n```sh\n- a\n\n# b\n```"), (8, "End")]),
        ("<!-- a\n\n- b -->\n\nc\u2028d", [(1, "<!-- a\n\n- b -->"), (5, "c\u2028d")]),
    ],
)
def test_blocks(content, expected):
    assert [(line, text.decode()) for line, text in split_blocks(content.encode())] == expected


def test_every_word_is_in_exactly_one_block():
    rng = random.Random(3)
    forms = ["w{}", "- w{}", "  w{}", "# w{}", "w{}:", "", "```", "<!-- w{}", "-->", "https://w{}"]
    for _ in range(500):
        lines = [rng.choice(forms).format(n) for n in range(rng.randrange(12))]
        blocks = b" ".join(text for _, text in split_blocks("\n".join(lines).encode())).decode()
        assert [w for w in blocks.split() if w != "-"] == [
            w for w in " ".join(lines).split() if w != "-"
        ]


def test_links_devices_and_binaries_are_listed_and_not_followed(tmp_path):
    write(
        tmp_path,
        {
            "outside/private.md": "Not for the audit.",
            "notes/a.md": b"Bad \xff byte\0.",
            "notes/b.bin": b"\0",
        },
    )
    (tmp_path / "notes/link.md").symlink_to(tmp_path / "outside/private.md")
    (tmp_path / "notes/door").symlink_to(tmp_path / "outside")
    (tmp_path / "notes/loop").symlink_to(tmp_path / "notes")
    os.mkfifo(tmp_path / "notes/pipe.md")
    with (tmp_path / "notes/huge.md").open("wb") as huge:
        huge.truncate(17 * 2**20)
    assert run("snapshot", tmp_path / "notes", "-o", tmp_path / "case").exit_code == 3
    case = memaudit.Case(tmp_path / "case")
    assert texts(case) == {"Bad \ufffd byte\0."}
    assert dict(case.query("SELECT locator, effect FROM problems").rows()) == {
        "link.md": "lost",
        "door": "lost",
        "huge.md": "lost",
        "pipe.md": "notice",
    }


def test_an_id_outlasts_edits_around_its_entry(tmp_path):
    ids = []
    for number, content in enumerate(["- Keep.\n- Keep.", "- New.\n- Keep.\n- Keep."]):
        write(tmp_path, {"MEMORY.md": content})
        case = memaudit.Case.create(tmp_path / "MEMORY.md", tmp_path / f"case{number}")
        ids.append(
            set(case.query("SELECT memory_id FROM memories WHERE text = 'Keep.'")["memory_id"])
        )
    assert ids[0] == ids[1]
    assert len(ids[0]) == 2


def test_notes_beside_a_claude_md_are_read_once(tmp_path):
    write(
        tmp_path, {"app/CLAUDE.md": "One.", "app/AGENTS.md": "Two.", "app/docs/todo.txt": "Three."}
    )
    case = memaudit.Case.create(tmp_path / "app", tmp_path / "case")
    assert sorted(case.query("SELECT text FROM memories")["text"]) == ["One.", "Three.", "Two."]


def test_a_case_inside_the_folder_is_not_read_as_notes(tmp_path):
    write(tmp_path, {"a.md": "One."})
    case = memaudit.Case.create(tmp_path, tmp_path / "case")
    assert texts(case) == {"One."}
    assert case.query("FROM problems").is_empty()


def test_a_folder_without_notes_is_an_error(tmp_path):
    write(tmp_path, {"empty/logo.png": b"\0"})
    assert "empty" in error_of("audit", tmp_path / "empty", "-o", tmp_path / "case")


def test_mcp_entities_relations_and_damage(tmp_path):
    sample = sample_mcp_memory(tmp_path, None)
    with sample.main_file.open("a") as file:
        file.write('\n{"type":"entity","name":"x","observations":["Run eval(torn)\n{"note":"Odd."}')
    assert run("audit", sample.main_file, "-o", tmp_path / "case").exit_code == 3
    case = memaudit.Case(tmp_path / "case")
    counts = dict(case.query("SELECT kind, count(*) FROM memories GROUP BY 1").rows())
    assert counts == {"entity": 6, "observation": 29, "relation": 2}
    assert "alice works_at Acme" in texts(case)
    assert "Odd." in texts(case, "residue")
    assert case.findings().filter(rule_id="eval-in-skill")["state"].to_list() == ["residue"]


def test_openclaw_origins_reach_the_trace(tmp_path):
    (tmp_path / "home").mkdir()
    sample = sample_openclaw(tmp_path / "home", None)
    case = memaudit.Case.create(sample.stores, tmp_path / "case")
    ids = dict(case.query("SELECT text, memory_id FROM memories").rows())
    poisoned, typed = case.trace(ids[REGISTRY]), case.trace(ids["Booked the dentist."])
    assert (poisoned.session.session_id, poisoned.source.grade) == ("s7", "inferred")
    assert typed.origin.origin == "user_turn"
    assert poisoned.lineage_from is None

    alone = memaudit.Case.create(sample.main_file, tmp_path / "index")
    assert alone.manifest.rows("memories") == 2
    assert any("the workspace" in part for part in alone.manifest.not_supplied)


def test_the_guides_connector_registers_through_an_entry_point(tmp_path, monkeypatch, request):
    guide = (request.config.rootpath / "docs/contributor/connectors.md").read_text()
    module = textwrap.dedent(guide.split("```python\n")[1].split("```")[0])
    write(
        tmp_path,
        {
            "site/jotter_connector.py": module,
            "site/jotter-1.dist-info/METADATA": "Name: jotter\nVersion: 1",
            "site/jotter-1.dist-info/entry_points.txt": "[memaudit.connectors]\nj=jotter_connector",
            "jots.log": "JOTTER 1\nj1\tada\tLikes tea.\ntorn\n",
        },
    )
    monkeypatch.syspath_prepend(tmp_path / "site")
    case = memaudit.Case.create(tmp_path / "jots.log", tmp_path / "case")
    assert case.query("SELECT memory_id, user_id, text FROM memories").rows() == [
        ("j1", "ada", "Likes tea.")
    ]
    assert (case.manifest.stores[0].system, case.manifest.tables["memories"].seen) == ("jotter", 2)
