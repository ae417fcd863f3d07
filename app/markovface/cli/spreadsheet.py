"""The cells of a CSV or Excel file, as the text that a spreadsheet shows."""

import csv
import io
import re
from collections.abc import Iterator
from datetime import datetime, time
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

from markovface.core.errors import InputError

if TYPE_CHECKING:
    from _csv import Reader

_DELIMITERS = ",;\t|"
_GUARDED = re.compile(r"""="(.*)"|'([-+=@\d].*)""")  # how exports keep a spreadsheet from taking text for a number
# In a number format: text in quotes or after a backslash; a space, a fill or a colour; or one character.
_FORMAT_PART = re.compile(r'"([^"]*)"|\\(.)|[_*].|\[[^]]*]|(.)')
_EXACT = 1e15  # a spreadsheet keeps fifteen digits


class Row(NamedTuple):
    """`number` is the line's or the row's, from 1."""

    number: int
    cells: list[str]
    is_sound: bool = True  # False where its quotes do not pair up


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
        tight = re.sub(rf'" +(?=[{delimiter}\r\n]|$)', '"', text)
        reader = csv.reader(io.StringIO(tight, newline=None), delimiter=delimiter, skipinitialspace=True, strict=True)
        yield list(_rows(reader))


def _rows(reader: "Reader") -> Iterator[Row]:
    """A quote that is never closed would swallow the rows after it."""
    while True:
        number = reader.line_num + 1
        try:
            yield Row(number, [*map(_unguarded, next(reader))])
        except StopIteration:
            return
        except csv.Error:
            yield Row(number, [], is_sound=False)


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
    return _padded(value, cell.number_format) or f"{value:.15g}"


def _padded(value: float, number_format: str) -> str | None:
    """A whole number in a format of zeros and fixed text, such as 00000, "E"0000 or 000-000."""
    parts = _FORMAT_PART.findall(number_format.partition(";")[0])
    marks = "".join(mark for _, _, mark in parts)
    if value < 0 or value != int(value) or "0" not in marks or set(marks) & set(".,%E"):
        return None
    digits, shown, left = list(str(int(value))), "", sum(mark in "0#" for mark in marks)
    for quoted, escaped, mark in reversed(parts):
        if mark not in ("0", "#"):
            shown = quoted + escaped + mark + shown
            continue
        left -= 1
        count = 1 if left else len(digits) or 1  # the first place takes all the digits that remain
        shown = ("".join(digits[-count:]) or mark.strip("#")) + shown
        del digits[-count:]
    return shown.strip()
