"""OpenClaw."""

from memaudit.store.system import System

PERSONAL_SKILLS = "the personal skills in ~/.agents/skills"

SYSTEM = System(
    name="openclaw",
    stage="files",
    before=("claude-code",),
    home_markers=(".openclaw",),
    credentials=("auth-profiles.json",),
    may_lack=(PERSONAL_SKILLS,),
)
