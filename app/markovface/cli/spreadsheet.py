"""The cells of a CSV or Excel file, as the text that a spreadsheet shows."""

import csv
import io
import re
from collections.abc import Iterator
from datetime import datetime, time
from pathlib import Path
from typing import Any, NamedTuple

from markovface.core.errors import InputError

_DELIMITERS = ",;\t|"
_GUARDED = re.compile(r"""="(.*)"|'([-+=@\d].*)""")  # how exports keep a spreadsheet from taking text for a number
_ZERO_PADDED = re.compile(r'(?:"([^"]*)")?(0+)')  # a number format such as 00000 or "E"0000
_EXACT = 1e15  # a spreadsheet keeps fifteen digits


class Row(NamedTuple):
    """`number` is the line's or the row's, from 1."""

    number: int
    cells: list[str]


def readings(path: Path) -> Iterator[list[Row]]:
    """The tables that the file may hold: a workbook's visible sheets, or a text file under each usual delimiter."""
    data = path.read_bytes()
    if data.startswith(b"PK\3\4"):
        yield from _sheets(data, path)
        return
    try:
        text = data.decode("utf-8-sig")
    except UnicodeDecodeError:
        raise InputError("bad_sheet", "It is neither UTF-8 text nor .xlsx. Save it as CSV UTF-8.", str(path)) from None
    for delimiter in _DELIMITERS:
        reader = csv.reader(io.StringIO(text, newline=None), delimiter=delimiter, skipinitialspace=True)
        try:
            yield [Row(reader.line_num, [*map(_unguarded, cells)]) for cells in reader]
        except csv.Error as error:
            raise InputError("bad_sheet", f"Line {reader.line_num} is not CSV ({error}).", str(path)) from None


def _unguarded(cell: str) -> str:
    guarded = _GUARDED.fullmatch(cell := cell.strip())
    return (guarded[1] or guarded[2] or "") if guarded else cell


def _sheets(data: bytes, path: Path) -> Iterator[list[Row]]:
    import openpyxl  # noqa: PLC0415 - it takes a fifth of a second

    try:
        book = openpyxl.load_workbook(io.BytesIO(data), data_only=True)
    except Exception:  # it raises many kinds of error on damaged files
        raise InputError(
            "bad_sheet", "This is no .xlsx workbook. Save it as one, or as CSV UTF-8.", str(path)
        ) from None
    for sheet in (sheet for sheet in book.worksheets if sheet.sheet_state == "visible"):
        yield [Row(number, [*map(_shown, cells)]) for number, cells in enumerate(sheet.iter_rows(), 1)]


def _shown(cell: Any) -> str:
    value = cell.value
    if isinstance(value, datetime):
        return (value.date() if value.time() == time() else value).isoformat()
    if isinstance(value, bool) or not isinstance(value, int | float):
        return "" if value is None else str(value).strip()
    if abs(value) >= _EXACT:
        return f"{value:.14E}"
    padded = _ZERO_PADDED.fullmatch(cell.number_format)
    if padded and value == int(value):
        return f"{padded[1] or ''}{int(value):0{len(padded[2])}}"
    return f"{value:.15g}"
