"""What `rules list` and `rules test` print for a person."""

from typing import TYPE_CHECKING

from memaudit.cli.terminal import SEVERITY_STYLES, say, styled, table
from memaudit.policy.schema.rule import SEVERITIES, Rule
from memaudit.text.wording import counted

if TYPE_CHECKING:
    from memaudit.case.rule_examples import RuleTest


def print_rules(listed: list[Rule]) -> None:
    ranked = sorted(listed, key=lambda rule: (-SEVERITIES.index(rule.severity), rule.id))
    table(
        (
            (rule.id, styled(rule.severity, SEVERITY_STYLES), rule.action, rule.title)
            for rule in ranked
        ),
        ["rule", "severity", "action", "finds"],
        indent=0,
    )


def print_rule_tests(results: list["RuleTest"]) -> None:
    for result in results:
        for failure in result.failures:
            say(f"{result.rule_id}: {failure}", "red")
    examples = sum(result.examples for result in results)
    held = examples - sum(len(result.failures) for result in results)
    say(
        f"{held:,} of {counted(examples, 'example')} hold, in {counted(len(results), 'rule')}.",
        "bold",
    )
