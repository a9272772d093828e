"""Turns whatever happens in a command into an exit status, and at most one line of error."""

import os
import sys
from collections.abc import Sequence
from contextlib import suppress
from threading import Lock
from typing import Any, NoReturn, TextIO

import click

from memaudit.cli import process
from memaudit.errors import MemauditError, first_line

DONE, FAILED, COULD_NOT_RUN, INCOMPLETE = range(4)

_INTERRUPTED = "Interrupted. Nothing unfinished was kept."
_SHOW_CURSOR = "\x1b[?25h"


class Program(click.Group):
    """A command returns its status. Scripts rely on a crash never being 0 or 1."""

    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(self.commands)  # In the order of an investigation.

    def invoke(self, ctx: click.Context) -> Any:
        import memaudit.preload  # noqa: F401
        from memaudit.case.custody.activity import one_entry
        from memaudit.cli.signals import interruptible

        # Left to click, an interrupt or a closed pipe would exit with 1.
        try:
            with interruptible(ctx.obj.give_up), one_entry():
                status = super().invoke(ctx)
                sys.stdout.flush()
        except KeyboardInterrupt:
            ctx.obj.complaint = _INTERRUPTED
            return COULD_NOT_RUN
        except BrokenPipeError:
            _silence(sys.stdout)
            return COULD_NOT_RUN
        return status

    def main(self, args: Sequence[str] | None = None, *more: Any, **options: Any) -> NoReturn:
        if args is None:
            process.take_over()
        run = _Run(list(sys.argv[1:] if args is None else args))
        options |= {"standalone_mode": False, "obj": run}
        try:
            status = super().main(run.arguments, *more, **options) or DONE
        except click.exceptions.NoArgsIsHelpError as error:
            error.show()
            status = COULD_NOT_RUN
        except SystemExit:
            raise
        except BaseException as error:  # A panic in Polars is no Exception.
            if os.environ.get("MEMAUDIT_DEBUG"):
                sys.excepthook(type(error), error, error.__traceback__)
            run.complaint = _one_line(error, run.arguments)
            status = COULD_NOT_RUN
        run.conclude(status)
        for stream in filter(None, (sys.stdout, sys.stderr)):
            try:
                stream.flush()
            except OSError:
                _silence(stream)
        sys.exit(status)


class _Run:
    """One command's last words: its line of error, and its entry in each case's activity log."""

    def __init__(self, arguments: list[str]) -> None:
        self.arguments = arguments
        self.cases: list[str] = []
        self.complaint: str | None = None
        self._first = Lock()

    def conclude(self, status: int) -> None:
        if not self._first.acquire(blocking=False):
            return
        if self.complaint:
            with suppress(OSError):  # The terminal may be gone, or the disk full.
                click.echo(f"memaudit: {self.complaint}", err=True)
        if self.cases:
            from pathlib import Path

            from memaudit.case.custody.activity import log_command

            for case in self.cases:
                log_command(Path(case), self.arguments, status)

    def give_up(self) -> NoReturn:
        """End the process from another thread, since the main one is stuck in a library."""
        try:
            from memaudit.snapshot.scratch import abandon

            abandon()
            self.complaint = _INTERRUPTED
            self.conclude(COULD_NOT_RUN)
            click.echo(_SHOW_CURSOR, err=True, nl=False)  # A progress bar hides it.
        finally:
            os._exit(COULD_NOT_RUN)


def note_case(path: os.PathLike[str] | str) -> None:
    """Have this run recorded in the activity log of a case."""
    click.get_current_context().obj.cases.append(os.fspath(path))


def _silence(stream: TextIO) -> None:
    """Python flushes the stream once more as it exits, and a failure there changes the status."""
    os.dup2(os.open(os.devnull, os.O_WRONLY), stream.fileno())


def _one_line(error: BaseException, arguments: list[str]) -> str:
    from memaudit.text import urls
    from memaudit.text.display import defang_web_links, reveal
    from memaudit.text.mask import mask

    if isinstance(error, MemauditError):
        message = str(error)
    elif isinstance(error, click.UsageError):
        command = error.ctx.command_path if error.ctx else "memaudit"
        message = f"{error.format_message().rstrip('.')}. See `{command} --help`."
    elif isinstance(error, OSError) and error.strerror:
        where = f"{error.filename}: " if error.filename else ""
        message = f"{where}{error.strerror}. Check the path, its permissions and the free space."
    else:
        message = (
            f"Unexpected {type(error).__name__}: {first_line(error)}. "
            "Set MEMAUDIT_DEBUG=1 for a traceback to report."
        )
    for url in filter(urls.is_url, arguments):
        message = urls.scrub(message, url)
    return defang_web_links(reveal(" ".join(mask(message).splitlines())))
