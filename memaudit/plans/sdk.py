"""What a plug-in's renderer may import. See docs/contributor/connectors.md."""

from memaudit.plans.models import Method
from memaudit.plans.renderers.apis import scripted
from memaudit.plans.renderers.base import Job, Rendered

__all__ = ["Job", "Method", "Rendered", "scripted"]
