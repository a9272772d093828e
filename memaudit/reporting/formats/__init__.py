"""Writes a report model as HTML, Markdown, SARIF or flat rows."""
