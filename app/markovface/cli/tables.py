"""Rows as a table, as JSON or as CSV."""

import csv
import io
import json
from collections.abc import Iterable, Mapping, Sequence
from typing import TYPE_CHECKING, Any

from rich.table import Column, Table

from markovface.cli.console import output, unfolded
from markovface.core.names import displayed

if TYPE_CHECKING:
    from pydantic import BaseModel


def show(items: Sequence["BaseModel"], fields: Sequence[str], *, as_json: bool) -> None:
    """JSON has every field."""
    rows = [item.model_dump(mode="json") for item in items]
    if as_json:
        print(json.dumps(rows))
    else:
        print_table(fields, rows)


def print_table(fields: Sequence[str], rows: Iterable[Mapping[str, Any]]) -> None:
    """Outside a terminal no cell is folded, so that a path can be searched for."""
    table = Table(*(Column(f.replace("_", " ").capitalize(), overflow="fold", no_wrap=f == "id") for f in fields))
    for row in rows:
        table.add_row(*("" if row[field] is None else str(row[field]) for field in fields))
    (output if output.is_terminal else unfolded).print(table)


def csv_text(rows: Iterable[Iterable[object]]) -> str:
    text = io.StringIO()
    csv.writer(text).writerows([_as_text(cell) if isinstance(cell, str) else cell for cell in row] for row in rows)
    return text.getvalue()


def _as_text(cell: str) -> str:
    """A spreadsheet would run one that starts like a formula."""
    cell = displayed(cell)
    return f"'{cell}" if cell.lstrip().startswith(tuple("=+-@")) else cell
