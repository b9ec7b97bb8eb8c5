"""The results of the checks, as lines for a terminal."""

import textwrap
from collections import Counter

from stream_ad.conformance.suite import CheckOutcome, CheckResult

OUTCOME_WIDTH = max(len(outcome.value) for outcome in CheckOutcome)
INDENT = " " * (OUTCOME_WIDTH + 4)
LINE_WIDTH = 100


def result_lines(result: CheckResult) -> str:
    """One line for a check. Under a failure stand what went wrong, and what the contract asks."""
    line = f"  {result.outcome.value:<{OUTCOME_WIDTH}}  {result.check.title}"
    if result.outcome is CheckOutcome.not_applicable:
        return f"{line}: {result.reason}"
    if result.outcome is not CheckOutcome.failed:
        return line
    found = textwrap.indent(f"Found: {result.reason}", INDENT)  # not wrapped, so that a file's name stays whole
    asked = textwrap.fill(
        f"Asked: {result.check.contract}", LINE_WIDTH, initial_indent=INDENT, subsequent_indent=INDENT
    )
    return "\n".join([line, found, asked])


def summary(outcomes: Counter[CheckOutcome]) -> str:
    """How many checks ended in each way, as in `50 passed, 2 failed.`"""
    counts = [
        f"{outcomes[outcome]:,} {outcome.name.replace('_', ' ')}" for outcome in CheckOutcome if outcomes[outcome]
    ]
    return f"{', '.join(counts)}."
