"""Where the shipped rules, templates and sample data are."""

from pathlib import Path

_PACKAGE = Path(__file__).parent
# A wheel carries them inside the package; a checkout has them beside it.
_ROOT = _PACKAGE / "_data" if (_PACKAGE / "_data").is_dir() else _PACKAGE.parent

RULES = _ROOT / "rules"
TEMPLATES = _ROOT / "reports" / "templates"
SAMPLE_DATA = _ROOT / "sample_data"
WRITE_LOG = _PACKAGE / "store" / "write_log.yaml"


def is_shipped(path: Path) -> bool:
    return path.is_relative_to(_PACKAGE) or path.is_relative_to(RULES)
