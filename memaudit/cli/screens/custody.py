"""What `seal` and `verify` print for a person."""

import shlex

from memaudit.case.custody.models import Reperformance, Seal, Verified
from memaudit.cli.terminal import heading, say, table, verbatim
from memaudit.text.wording import counted, listed, when

_DIFFERENCES = {
    "missing": "missing from the case",
    "added": "not found again",
    "changed": "changed",
}


def print_seal(seal: Seal) -> None:
    say(f"Sealed {counted(seal.files, 'file')}, {seal.size / 10**6:,.1f} MB.", "bold green")
    if not seal.has_results:
        say("The case has not been scanned, so the file holds no results.", "yellow")
    if seal.left_out:
        say(f"Left out: {listed(seal.left_out)}.")
    say("The file holds the store's text unmasked. Keep the digest apart from it, or sign it.")
    say()
    verbatim(shlex.join(["memaudit", "verify", seal.path, "--digest", seal.digest]), indent=2)
    say()
    verbatim(f"Seal  sha256 {seal.digest}")


def print_verification(result: Verified, *, was_to_reperform: bool) -> None:
    again = result.reperformance
    changes = [
        (kind, name) for kind in ("changed", "missing", "added") for name in getattr(result, kind)
    ]
    if changes or result.faults:
        what = (
            "file is not as it was sealed" if result.sealed else "snapshot is not as it was taken"
        )
        say(f"The {what}.", "bold red")
        for fault in result.faults:
            say(fault, indent=2)
        table(changes)
        if was_to_reperform:
            say("So the scan was not re-performed.")
    else:
        if again and not again.agrees:
            say("The results are not those that the evidence and the policy give.", "bold red")
        _print_scope(result)
    if again:
        _print_reperformance(again)
        say()
    verbatim(f"{'Seal' if result.sealed else 'Snapshot'}  sha256 {result.digest}")


def _print_scope(result: Verified) -> None:
    checked, style = counted(result.checked, "file"), "bold green" if result.ok else ""
    if not result.sealed:
        say(f"The snapshot is intact: {checked} checked.", style)
    elif result.digest_checked:
        say(f"The file is as it was sealed: {checked} checked.", style)
    else:
        say(f"The file is consistent: {checked} checked.", style)
    if not result.digest_checked:
        say(
            "Without --digest, that shows only internal consistency: "
            "whoever changes a file can rewrite its hash.",
            "yellow",
        )
    if result.not_covered:
        say(f"This digest does not cover {', '.join(result.not_covered)}.", "yellow")
        more = "" if result.reperformance else " --reperform checks the findings."
        say(f"`memaudit seal` gives one that does.{more}")


def _print_reperformance(again: Reperformance) -> None:
    heading("Re-performed")
    say(f"As of {when(again.as_of)}, by the case's policy {again.policy_version}.", indent=2)
    verbatim(f"Policy  sha256 {again.policy_sha256}", indent=2)
    if again.agrees:
        say(f"The results are the same: {counted(again.compared, 'finding')}.", "green", indent=2)
    if again.differing:
        say(f"A difference in {counted(again.differing, 'finding')}:", "red", indent=2)
        rows = (
            (_DIFFERENCES[each.kind], each.rule_id, each.finding_id) for each in again.differences
        )
        table(rows, indent=4)
        if more := again.differing - len(again.differences):
            say(f"and {more:,} more", indent=4)
    if again.summary_differences:
        say(f"summary.json is wrong about {listed(again.summary_differences)}.", "red", indent=2)
    if not again.agrees and again.scanned_by != again.reperformed_by:
        say(
            f"memaudit {again.scanned_by} scanned the case and this is {again.reperformed_by}, "
            "which may find other things. Re-perform it with that version.",
            "yellow",
            indent=2,
        )
    heading("Not re-performed")
    for gap in [*again.not_reperformed, "The snapshot's taking, and the reports."]:
        say(gap, indent=2)
