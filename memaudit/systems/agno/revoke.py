"""Agno has no soft delete, so its rows are moved to a backup table."""

from collections.abc import Iterator

from memaudit.plans.renderers import sql
from memaudit.plans.renderers.base import Job, Rendered
from memaudit.plans.renderers.sql.move import Move
from memaudit.systems.agno.recipe import AgnoRecipe

_SESSIONS = "Agno's sessions: their runs and summaries, and in version 1 a copy of the memories."


def render(job: Job) -> Iterator[Rendered]:
    for container, stored in job.recipes.items():
        recipe = AgnoRecipe.of(stored)
        for rendered in sql.render_table(job.only([container]), recipe, Move):
            rendered.method.leaves.append(_SESSIONS)
            yield rendered


RENDERERS = {AgnoRecipe: render}
