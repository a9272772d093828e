"""Traces: trees of spans, each of which repeats a part of its conversation."""
