"""Commands on the rule pack."""

import click

from memaudit.cli import options
from memaudit.cli.outcome import DONE, FAILED


@click.group()
def rules() -> None:
    """List or test the rules."""


@rules.command("list")
@options.policy
@options.as_json
def list_rules(policy: str | None, as_json: bool) -> None:
    """List the rules that a policy runs."""
    from pathlib import Path

    from memaudit.cli import terminal
    from memaudit.cli.screens.rules import print_rules
    from memaudit.policy.load import load_policy

    loaded = load_policy(Path(policy) if policy else None)
    enabled = [rule for rule in loaded.rules if rule.id not in loaded.disabled]
    (terminal.print_json if as_json else print_rules)(enabled)


@rules.command("test")
@click.argument("paths", metavar="[PATH]...", nargs=-1, type=click.Path())
@options.policy
@options.as_json
@options.uses_arrow
def test_rules(paths: tuple[str, ...], policy: str | None, as_json: bool) -> int:
    """Run each rule's own examples through the engine.

    PATH is a rule file or a folder of them. Without one, the policy's rules are tested.
    """
    from pathlib import Path

    from memaudit.case.rule_examples import check_examples
    from memaudit.cli import terminal
    from memaudit.cli.screens.rules import print_rule_tests
    from memaudit.policy.load import load_rules, rules_as_written

    chosen = [rule for path in paths for rule in load_rules(Path(path))]
    results = [
        check_examples(rule)
        for rule in chosen or rules_as_written(Path(policy) if policy else None)
    ]
    (terminal.print_json if as_json else print_rule_tests)(results)
    return FAILED if any(result.failures for result in results) else DONE
