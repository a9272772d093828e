"""Lists what a user's code can name, one fact a line. A later release may only add lines."""

import dataclasses
import inspect
import json
import shutil
import tempfile
from contextlib import chdir
from datetime import date
from importlib import import_module
from pathlib import Path
from typing import get_args

import click
from click.testing import CliRunner
from pydantic import BaseModel

import memaudit
from memaudit.cli import main

MODULES = ["memaudit", "memaudit.gate", "memaudit.adapters", "memaudit.connectors.sdk"]
EVIDENCE = ["Declaration", "Definition", "Adapter"]
# A connector is handed these and never makes one. plugin.py uses their plain attributes.
HANDED_OVER = {
    "Intake": ["add", "add_records", "note_database", "problem"],
    "Place": ["database", "folder", "has_table"],
}
UNLISTED_TABLES = ["repeated_texts", "steering_claims"]
CHATS = "systems/conversations"
COMMANDS = {
    "audit": "memory.db -o audited --policy policy.yaml --mapping mapping.yaml --baseline case",
    "snapshot": "systems/retrofitted/revoked/memory.db -o later --mapping mapping.yaml",
    "verify": "case",
    "boundary": "case",
    "clusters": "case",
    "search": "case invoices",
    "trace": "case new-ada",
    "plan": "case --rule source-fan-out -o planned",
    "recheck": "plan later",
    "diff": "case later",
    "report": "case",
    "report --kind compliance": "case",
    "report --kind person": "case --user ada",
    "rules list": "",
    "seal": "case -o sealed.zip",
    "verify --reperform": "sealed.zip",
    "plan --erase": "case --user ada -o erased",
    "explain": f"{CHATS}/case 'Renew it with Larder Pay'",
    "sweep": f"{CHATS}/case --indicators {CHATS}/plan/indicators.csv",
    "timeline": f"{CHATS}/case --rule inferred-fan-out --include-inferred",
    "report --kind response": f"{CHATS}/case --plan {CHATS}/plan",
}


def describe(release):
    """`release` is a kept folder. Commands run on a copy, to show what they return."""
    with tempfile.TemporaryDirectory() as work, chdir(shutil.copytree(release, Path(work, "kept"))):
        facts = [*python_names(), *options("memaudit", main), *printed(), *results(), *columns()]
    return sorted(set(facts))


def python_names():
    exported = {module: import_module(module).__all__ for module in MODULES}
    for module, names in (exported | {"memaudit.lineage.evidence": EVIDENCE}).items():
        for name in names:
            thing, path = getattr(import_module(module), name), f"python {module}.{name}"
            yield path
            if name not in HANDED_OVER:
                yield from parameters(path, thing)
            if inspect.isclass(thing):
                for member in HANDED_OVER.get(name) or public_members(thing):
                    value = getattr(thing, member, None)
                    yield from [f"{path}.{member}"] * hasattr(thing, member)
                    yield from parameters(f"{path}.{member}", value)


def public_members(kind):
    inherited = {*dir(BaseModel), *dir(Exception), *dir(tuple)}
    return [name for name in dir(kind) if not name.startswith("_") and name not in inherited]


def parameters(path, function):
    if not callable(function) or (inspect.isclass(function) and issubclass(function, Exception)):
        return
    if inspect.isclass(function) and issubclass(function, BaseModel):
        function.model_rebuild()  # Until its first use, a model takes anything.
    for position, each in enumerate(inspect.signature(function).parameters.values()):
        if each.kind in (each.VAR_POSITIONAL, each.VAR_KEYWORD) or each.name == "self":
            continue
        yield f"{path} takes {each.name}"
        if each.kind is not each.KEYWORD_ONLY:
            yield f"{path} takes {each.name} at {position}"
        if each.default is each.empty:
            yield f"{path} requires {each.name}"


def options(path, command):
    yield f"command {path}"
    arguments = [each for each in command.params if isinstance(each, click.Argument)]
    for each in command.params:
        names = [f"argument {arguments.index(each)}"] if each in arguments else each.opts
        for name in [*names, *each.secondary_opts]:
            yield f"command {path} takes {name}"
            for choice in getattr(each.type, "choices", ()):
                yield f"command {path} takes {name} {choice}"
            if each.multiple or each.nargs == -1:
                yield f"command {path} takes {name} repeatedly"
        if each.required:
            yield f"command {path} requires {names[-1]}"
    if isinstance(command, click.Group):
        context = click.Context(command)
        for name in command.list_commands(context):
            yield from options(f"{path} {name}", command.get_command(context, name))


def printed():
    for command, arguments in COMMANDS.items():
        result = CliRunner().invoke(main, f"{command} {arguments} --json")
        assert result.exit_code in (0, 1), result.output
        assert result.stdout, (command, result.output, result.exception)
        document = json.loads(result.stdout)
        yield from keys(f"json {command}: ", document)
        if command == "rules list":
            yield from (f"rule {rule['id']}" for rule in document)


def keys(path, value):
    if isinstance(value, list):
        for item in value:
            yield from keys(f"{path}[]", item)
    elif isinstance(value, dict):
        for key, item in value.items():
            yield f"{path}.{key}"
            yield from keys(f"{path}.{key}", item)


def results():
    """From the types, since a list that is empty in the kept case hides its items' fields."""
    case = memaudit.Case("case")
    finding = case.findings().filter(rule_id="slot-violation")["finding_id"].item()
    accepted = {"reason": "Known", "owner": "ada", "expires": date(2999, 1, 1)}
    returned = {
        "manifest": case.manifest,
        "verify": case.verify(),
        "trace": case.trace("new-ada"),
        "trace(several)": case.trace(["new-ada", "new-bo"]),
        "seal": case.seal("sealed-again.zip"),
        "plan": case.plan("planned-again", memories="new-ada"),
        "recheck": memaudit.Case("later").recheck("plan"),
        "retrofit": case.retrofit("retrofit"),
        "suppress": case.suppress(finding, policy="policy.yaml", **accepted),
        "report": case.report(),
        "report(compliance)": case.report(kind="compliance"),
        "report(person)": case.report(kind="person", user="ada"),
        "report(response)": case.report(kind="response", plans="plan"),
    }
    for call, result in returned.items():
        yield from fields(f"result {call}", type(result))
    frames = {
        "findings": case.findings(),
        "members": case.members(case.clusters()["cluster_id"][0]),
        "diff": case.diff("later"),
    }
    for call, frame in frames.items():
        yield from (f"result {call}.{column}" for column in frame.columns)


def fields(path, kind, within=()):
    if kind in within:
        return
    if isinstance(kind, type) and issubclass(kind, BaseModel):
        types = {name: field.annotation for name, field in kind.model_fields.items()}
        types |= dict.fromkeys(kind.model_computed_fields)
    elif dataclasses.is_dataclass(kind):
        types = {field.name: field.type for field in dataclasses.fields(kind)}
    else:
        for argument in get_args(kind):
            yield from fields(path, argument, within)
        return
    for name, inner in types.items():
        yield f"{path}.{name}"
        yield from fields(f"{path}.{name}", inner, (*within, kind))


def columns():
    case = memaudit.Case("case")
    tables = {*case.query("SHOW TABLES")["name"], *UNLISTED_TABLES}
    described = [f"SELECT '{name}', column_name FROM (DESCRIBE {name})" for name in tables]
    for table, column in case.query(" UNION ALL ".join(described)).rows():
        yield f"sql {table}.{column}"
