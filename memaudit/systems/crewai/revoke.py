"""Deletes CrewAI's records through LanceDB's client. The older table has the general SQL."""

from collections.abc import Iterator
from pathlib import Path

from memaudit.plans.renderers import apis
from memaudit.plans.renderers.base import Job, Rendered
from memaudit.systems.crewai.recipe import LanceRecipe


def render(whole: Job) -> Iterator[Rendered]:
    for job, store, _ in apis.by_store(whole, LanceRecipe):
        yield apis.scripted(
            job,
            Path(__file__).with_name("script.py"),
            system="crewai",
            settings=apis.settings_of(store),
            targets=map(apis.target_of, apis.rows_of(job)),
            does="Deletes each record through LanceDB's client, after saving it with its vector.",
            warnings=["Stop the crew first, and run the script in its Python environment."],
            leaves=[
                "The table's old versions, which CrewAI does not search. LanceDB removes them "
                "when it compacts the table a week or more later."
            ],
        )


RENDERERS = {LanceRecipe: render}
