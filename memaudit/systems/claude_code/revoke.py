"""A topic file goes together with its line in the index, which Claude Code loads every time."""

from memaudit.plans.renderers.base import Caveats
from memaudit.plans.renderers.file_records import FileRecords, Layout, Removal, Row
from memaudit.systems.claude_code.recipe import TopicRecipe
from memaudit.text.wording import counted


class _Topic(Layout):
    recipe: TopicRecipe

    def also_edits(self) -> list[str]:
        return [self.recipe.index_name] if self.recipe.index_name else []

    def removal(self, row: Row, records: FileRecords) -> Removal:
        if row["kind"] == "front-matter" and self.recipe.front_matter_lines:
            name = records.file_name(row["container"])
            return Removal(_line_cuts(name, self.recipe.front_matter_lines), [])
        cuts, companions = super().removal(row, records)
        if self.recipe.index_name in records.files:
            index, lines = records.file_name(self.recipe.index_name), self.recipe.index_lines
            cuts += _line_cuts(index, lines)
            companions += [each for line in lines for each in records.at(index, line)]
        return Removal(cuts, companions)

    @classmethod
    def warnings(cls, rows: list[Row], records: FileRecords) -> list[str]:
        topics = (records.layouts[row["container"]] for row in rows if row["kind"] == "topic")
        shared = sum(isinstance(each, cls) and each.recipe.shares_index_line for each in topics)
        if not shared:
            return []
        return [
            f"An index line that also links to other topics stays, for {counted(shared, 'topic')}."
        ]


def _line_cuts(name: str, lines: list[int]) -> list[Row]:
    return [{"file": name, "line": line, "last": line} for line in lines]


FILE_LAYOUTS = {TopicRecipe: _Topic}
FILE_CAVEATS = {
    "claude-code": Caveats(
        leaves=("Claude Code's transcripts, and the topic behind an index line removed alone.",)
    )
}
