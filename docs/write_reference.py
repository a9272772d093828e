"""Writes reference/options.md from the command line's own help. Run it with `make docs`."""

from collections import Counter
from collections.abc import Iterator
from inspect import cleandoc
from pathlib import Path

import click

from memaudit.cli import main

PAGE = Path(__file__).parent / "reference/options.md"
HEADING = """# Options

`make docs` writes this page from each command's `--help`.
"""
Option = tuple[str, str]


def contexts(ctx: click.Context) -> Iterator[click.Context]:
    if not isinstance(ctx.command, click.Group):
        yield ctx
        return
    for name, command in ctx.command.commands.items():
        yield from contexts(click.Context(command, ctx, name))


def options(ctx: click.Context) -> list[Option]:
    flags = [param for param in ctx.command.params if isinstance(param, click.Option)]
    return [record for flag in flags if (record := flag.get_help_record(ctx))]


def listing(listed: list[Option]) -> str:
    return "".join(f"- `{flags}`: {' '.join(meaning.split())}\n" for flags, meaning in listed)


def section(ctx: click.Context, shared: list[Option]) -> Iterator[str]:
    usage = " ".join([ctx.command_path, *ctx.command.collect_usage_pieces(ctx)[1:]])
    yield f"## {ctx.command_path}\n"
    about = cleandoc(ctx.command.help or "").replace("\b\n", "")
    yield f"```text\n{usage}\n\n{about}\n```\n"
    if own := [option for option in options(ctx) if option not in shared]:
        yield listing(own)
    if names := [f"`{option[0].split()[0]}`" for option in options(ctx) if option in shared]:
        yield f"[Shared](#shared-options): {', '.join(names)}\n"


def reference() -> str:
    commands = list(contexts(click.Context(main, info_name="memaudit", **main.context_settings)))
    uses = Counter(option for ctx in commands for option in options(ctx))
    # An option is shared if it means the same wherever it stands, so that its name identifies it.
    meanings = Counter(flags.split()[0] for flags, _ in uses)
    shared = [each for each, n in uses.items() if n > 1 and meanings[each[0].split()[0]] == 1]
    sections = [part for ctx in commands for part in section(ctx, shared)]
    return "\n".join([HEADING, *sections, "## Shared options\n", listing(shared)])


if __name__ == "__main__":
    PAGE.write_text(reference(), encoding="utf-8")
