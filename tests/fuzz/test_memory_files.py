"""Notes, topics, Hermes's entries and the MCP graph, and the cuts that plans make in them."""

from datetime import UTC, datetime

import pytest

from memaudit.connectors.files.folder import TextFile, _cr_ends_lines, _transcoded, as_utf8
from memaudit.connectors.files.markdown import split_blocks
from memaudit.systems.claude_code import memory_files
from memaudit.systems.hermes.memory_files import entries_in_prompt, split_entries
from memaudit.text.encoding import encoding_of
from tests.fuzz.exports import marks
from tests.fuzz.mutation import as_text, mutated, pumped
from tests.fuzz.plan_scripts import entry_cuts
from tests.systems import STORES

NOTE = (
    b"# Q1Z\n\n- Q2Z\n  Q3Z\n- Q4Z:\n\nhttps://x.example/Q5Z\n\n1. Q6Z\r\n\r\n"
    b"~~~\nQ7Z\n\n- Q8Z\n~~~\n\n<!-- Q9Z\n\nQ10Z -->\n\n[Q11Z](a.md) [[Q12Z]]\n\nQ13Z"
)
ENTRIES = "Q1Z\n§\nQ2Z\nQ3Z\n§\n\n Q4Z\r\n§\r\nQ5Z § Q6Z\n§\nQ1Z\n".encode()
TOPIC = b"---\nname: Q1Z\ndescription: 'Q2Z'\nmetadata:\n  type: user\n  x: Q3Z\n---\n\nQ4Z\n"
PROMPT = f"{'═' * 12}\nMEMORY (notes)\n{'═' * 12}\n".encode() + ENTRIES
TOPICS = [TOPIC, *(each.read_bytes() for each in sorted(STORES.glob("claude_code/**/*.md")))]


def damaged(sample):
    def make(rng):
        raw = mutated(rng, sample)
        if rng.random() < 0.1:
            raw = raw.decode(errors="replace").lstrip("\0").encode("utf-16")
        return raw, rng.getrandbits(16)

    return make


def as_file(raw):
    return TextFile("a.md", as_utf8(raw), datetime.now(UTC))


@pytest.mark.parametrize(
    ("layout", "split", "sample"),
    [("blocks", split_blocks, NOTE), ("hermes", split_entries, ENTRIES)],
    ids=["blocks", "hermes"],
)
def test_every_word_is_in_one_entry_and_goes_with_it(fuzz, layout, split, sample):
    def check(given):
        raw, choice = given
        entries = list(split(as_utf8(raw)))
        assert marks(*(text for _, text in entries)) == marks(as_utf8(raw))
        chosen = [each for n, each in enumerate(entries) if choice >> n & 1]
        cuts = [{"line": line, "last": line + text.count(b"\n")} for line, text in chosen]
        encoding, by_cr = encoding_of(raw, needs_bom=True), _cr_ends_lines(_transcoded(raw))
        left = as_utf8(entry_cuts.without(raw, encoding, layout, cuts, cr_ends_lines=by_cr))
        if layout == "hermes":
            kept = [text for _, text in entries if text not in dict(chosen).values()]
            assert [marks(text) for _, text in split(left) if marks(text)] == [
                *filter(None, map(marks, kept))
            ]
        else:
            assert marks(left) == marks(*(each.text for each in entries if each not in chosen))

    fuzz.seeded(check, damaged(sample), 3000)


def test_every_word_of_a_topic_is_in_a_record(fuzz):
    def check(raw):
        records = memory_files.records(as_file(raw), "topic")
        assert marks(*(each["text"] for each in records)).keys() == marks(as_utf8(raw)).keys()
        memory_files.index_options(as_file(raw))

    fuzz.seeded(check, lambda rng: mutated(rng, rng.choice([TOPIC, rng.choice(TOPICS)])), 2000)


def test_a_repetitive_file_does_not_hang(fuzz):
    def check(raw):
        assert marks(*(text for _, text in split_blocks(raw))) == marks(raw)
        list(memory_files.records(as_file(raw), "topic"))
        memory_files.index_options(as_file(raw))
        list(entries_in_prompt(as_text(raw)))

    fuzz.seeded(check, lambda rng: pumped(rng, rng.choice([NOTE, TOPIC, PROMPT])), 15)
