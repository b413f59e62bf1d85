"""Tables: one with a row for each workload and a last row of geometric means, and Markdown."""

import statistics
from collections.abc import Sequence
from dataclasses import dataclass


@dataclass(frozen=True)
class Column:
    heading: str
    format: str  # as "{:.2f}x"
    values: Sequence[float]


def ratios(
    heading: str, above: Sequence[float], below: Sequence[float], digits: int = 2
) -> Column:
    return Column(heading, f"{{:,.{digits}f}}x", [a / b for a, b in zip(above, below)])


def render(names: Sequence[str], columns: Sequence[Column]) -> str:
    labels = ["workload", *names, "geometric mean"]
    rows = [[label.ljust(max(map(len, labels)))] for label in labels]
    for column in columns:
        values = [*column.values, statistics.geometric_mean(column.values)]
        cells = [column.heading, *map(column.format.format, values)]
        for row, cell in zip(rows, cells):
            row.append(cell.rjust(max(map(len, cells))))
    return "\n".join("  ".join(row) for row in rows)


def print_row(*cells: str) -> None:
    """A row of a Markdown table."""
    print(f"| {' | '.join(cells)} |", flush=True)
