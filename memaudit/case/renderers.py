"""Gathers the renderers of systems and plug-ins, so that `plans` needs to import none of them."""

from functools import partial

from memaudit import systems
from memaudit.errors import MemauditError, first_line
from memaudit.plans.renderers import Renderers, gather, renderer_for
from memaudit.plans.renderers.base import Job, Rendered, Renderer
from memaudit.snapshot.manifest import Manifest


def renderers_for(manifest: Manifest) -> Renderers:
    """Plug-ins load only for a kind that is not built in, so they cannot take one over."""
    built_in = gather([module for each in systems.built_in() if (module := each.part("revoke"))])
    recipes = {recipe.kind: recipe for recipe in manifest.recipes.values()}
    unknown = {kind for kind, recipe in recipes.items() if not renderer_for(built_in, recipe)}
    if not unknown:
        return built_in
    from memaudit.connectors.registry import plug_ins  # It imports every driver.

    renderers = dict(built_in)
    for plug_in in plug_ins():
        name = getattr(plug_in, "__name__", type(plug_in).__name__)
        for kind, renderer in getattr(plug_in, "RENDERERS", {}).items():
            if kind in unknown:
                renderers.setdefault(kind, partial(_checked, name, renderer))
    return renderers


def _checked(plug_in: str, renderer: Renderer, job: Job) -> list[Rendered]:
    """A plan must not promise rows that no script or instruction covers."""
    try:
        scripts = list(renderer(job))
        if (rows := sum(each.method.rows for each in scripts)) != len(job.targets):
            raise ValueError(f"it covers {rows:,} of {len(job.targets):,} rows")
    except Exception as error:
        raise MemauditError(
            f"The renderer of the connector {plug_in} failed: {first_line(error)}. "
            "Repair it, or uninstall it to get a plan that lists the ids."
        ) from None
    return scripts
