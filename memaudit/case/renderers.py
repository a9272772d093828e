"""Gathers the renderers of the memory systems, so that `plans` needs to import none of them."""

from importlib import import_module
from importlib.util import find_spec
from pkgutil import iter_modules

from memaudit import systems
from memaudit.plans.renderers import Renderers, gather
from memaudit.snapshot.manifest import Manifest


def renderers_for(manifest: Manifest) -> Renderers:
    packages = (each.name for each in iter_modules(systems.__path__) if each.ispkg)
    names = (f"{systems.__name__}.{package}.revoke" for package in packages)
    return gather([import_module(name) for name in names if find_spec(name)])
