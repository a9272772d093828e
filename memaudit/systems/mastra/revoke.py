"""A thread loses its working memory, and stays. The other tables have the general SQL."""

from collections.abc import Iterator
from pathlib import Path

from memaudit.plans.renderers import apis, manual
from memaudit.plans.renderers.base import Job, Rendered
from memaudit.systems.mastra.recipe import ThreadRecipe

_BY_HAND = (
    "For each id thread/ID, save the row, and then run: UPDATE mastra_threads "
    "SET metadata = metadata::jsonb - 'workingMemory' WHERE id = 'ID'."
)


def render(whole: Job) -> Iterator[Rendered]:
    if whole.erase:  # Its SQL takes the whole thread.
        return
    for job, store, _ in apis.by_store(whole, ThreadRecipe):
        if store.dialect != "sqlite":
            yield from manual.render(job, [_BY_HAND])
            continue
        yield apis.scripted(
            job,
            Path(__file__).with_name("script.py"),
            system="mastra",
            settings=apis.settings_of(store),
            targets=map(apis.target_of, apis.rows_of(job)),
            does="Takes the working memory out of each thread's metadata, after saving it.",
            warnings=["For a store of Mastra 1, the script's Python needs SQLite 3.45 or later."],
            leaves=["The thread's messages, which the agent is given when the thread goes on."],
        )


RENDERERS = {ThreadRecipe: render}
