"""Keeps a snapshot's secret values in its owner-only cache, so that they are looked for once."""

import hashlib
import json
from contextlib import suppress
from typing import TYPE_CHECKING

from memaudit.snapshot.reader import Snapshot, cache_folder
from memaudit.snapshot.scratch import scratch_folder
from memaudit.text.secrets import SECRET_FORMATS
from memaudit.text.secrets.known import KnownSecrets
from memaudit.version import __version__

if TYPE_CHECKING:
    from memaudit.policy.row.leads import Leads

_FILE = "secrets.json"


def known_secrets(snapshot: Snapshot, leads: "Leads | None" = None) -> KnownSecrets:
    """On read-only media, they are looked for each time unless the cache has them."""
    case = snapshot.folder.parent
    made_from = json.dumps([__version__, snapshot.digest, SECRET_FORMATS])
    stamp = hashlib.sha256(made_from.encode()).hexdigest()
    with suppress(OSError, ValueError, KeyError, TypeError, AttributeError):
        kept = json.loads((case / "cache" / _FILE).read_bytes())
        if kept["stamp"] == stamp:
            return KnownSecrets(kept["kinds"])

    from memaudit.policy.secret_values import secret_values

    kinds = secret_values(snapshot, leads)
    if cache := cache_folder(case):
        with suppress(OSError), scratch_folder(cache) as draft:
            (draft / _FILE).touch(mode=0o600)
            (draft / _FILE).write_text(json.dumps({"format": 1, "stamp": stamp, "kinds": kinds}))
            (draft / _FILE).replace(cache / _FILE)
    return KnownSecrets(kinds)
