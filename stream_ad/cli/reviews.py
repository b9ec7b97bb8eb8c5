"""Prints the review of a model."""

from rich.console import Console
from rich.table import Table
from rich.text import Text

from stream_ad.monitoring.models.review import ModelReview, ReviewTable

UNWRAPPED = 1000  # columns, where the output goes to a file or a pipe


def print_review(review: ModelReview, most_stretches: int | None = None) -> None:
    """Of each table of stretches, only the first so many are printed."""
    console = Console(highlight=False, markup=False, emoji=False)
    if not console.is_terminal:
        console.width = UNWRAPPED
    console.print(Text(review.headline, style="bold"))
    for line in (*review.remarks, *(f"Warning: {warning}." for warning in review.warnings)):
        console.print(line)
    _print_table(console, review.sensors)
    console.print(review.method)
    for table in review.stretches:
        _print_table(console, table._replace(rows=table.rows[:most_stretches]))
        if most_stretches and len(table.rows) > most_stretches:
            console.print(f"and {len(table.rows) - most_stretches:,} more, which `stream-ad model show` lists")
    console.print()


def _print_table(console: Console, table: ReviewTable) -> None:
    shown = Table(box=None, pad_edge=False)
    for column in table.columns:
        shown.add_column(column, overflow="fold")
    for row in table.rows:
        shown.add_row(*map(Text, row))
    console.print(f"\n{table.title}")
    console.print(shown)
