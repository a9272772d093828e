"""Entities, observations and relations are cut from the MCP memory server's graph."""

from pathlib import Path

from memaudit.plans.renderers.base import Caveats
from memaudit.plans.renderers.file_records import Anchor, FileRecords, Layout, Removal, Row
from memaudit.plans.renderers.located import position_of
from memaudit.systems.mcp_memory.recipe import GraphRecipe


class _Graph(Layout):
    script = Path(__file__).with_name("script.py")
    stands_alone = True

    def anchors(self, row: Row) -> set[Anchor]:
        """The names of the entities that the record is about."""
        key = [part["value"] for part in row["native_key"]]
        return {key[0], key[-1]} if row["kind"] == "relation" else {key[0]}

    def removal(self, row: Row, records: FileRecords) -> Removal:
        """As with the server's own delete_entities, an entity takes its relations along."""
        name = records.file_name(row["container"])
        about = records.at(name, row["native_key"][0]["value"]) if row["kind"] == "entity" else []
        related = [
            each
            for each in about
            if each["kind"] == "relation" or each["locator"] == row["locator"]
        ]
        cuts = [
            {"file": name, "line": position_of(each["locator"]), "digest": each["native_id"][-12:]}
            for each in [row, *(each for each in related if each["kind"] == "relation")]
        ]
        return Removal(cuts, related)


FILE_LAYOUTS = {GraphRecipe: _Graph}
FILE_CAVEATS = {
    "mcp-memory": Caveats(
        warnings=("The MCP memory server takes no lock. Stop it while the script runs.",),
        leaves=("Copies of the graph that a client has already read.",),
    )
}
