"""OpenClaw's memories are plain notes, so the general script edits them. Its index lags behind."""

from memaudit.plans.renderers.base import Caveats

FILE_CAVEATS = {
    "openclaw": Caveats(
        warnings=("OpenClaw's search returns the old text until its memory is indexed again.",),
        leaves=("OpenClaw's search index and transcripts.",),
    )
}
