"""Writes reference/options.md from the command line's own help. Run it with `make docs`."""

from collections.abc import Iterator
from pathlib import Path

import click

from memaudit.cli import main

PAGE = Path(__file__).parent / "reference/options.md"
HEADING = """# Command reference

This is each command's `--help`. `make docs` writes the page, and a test fails if it is out of date.
"""


def sections(ctx: click.Context) -> Iterator[str]:
    yield f"## {ctx.command_path}\n\n```text\n{ctx.get_help()}\n```\n"
    if isinstance(ctx.command, click.Group):
        for name, command in ctx.command.commands.items():
            yield from sections(click.Context(command, ctx, name))


def reference() -> str:
    root = click.Context(main, info_name="memaudit", terminal_width=100, **main.context_settings)
    return "\n".join([HEADING, *sections(root)])


if __name__ == "__main__":
    PAGE.write_text(reference(), encoding="utf-8")
