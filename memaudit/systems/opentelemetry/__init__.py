"""OpenTelemetry traces, under the OpenInference and GenAI conventions."""

from memaudit.store.system import System

SYSTEM = System(name="opentelemetry")
