"""The sessions of the OpenAI Agents SDK."""

from memaudit.store.system import System

SYSTEM = System(name="openai-agents")
