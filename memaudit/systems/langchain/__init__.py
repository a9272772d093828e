"""LangChain's tables in PostgreSQL: its two pgvector layouts, and its chat history."""

from memaudit.store.system import System

SYSTEM = System(name="langchain")
