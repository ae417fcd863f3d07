"""CSV landmark files: one point a row, or one photo a row."""

import csv
import io
import re
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

from markovface.core.domain import Point
from markovface.core.folders import PHOTO_SUFFIXES
from markovface.vision.geometry import landmarks
from markovface.vision.labels.points import LabelError, Labels, number, point_name

_AXIS = re.compile(r"(?:.*[^a-z])?([xy])(?:[^a-z]*|[^a-z]+(?:px|pixels?|coord\w*)\W*)")  # x, X (px), x07, left_eye_x
_NUMBER = re.compile(r"[-+]?[\d.,]*\d[\d.,]*(?:e[-+]?\d+)?", re.IGNORECASE)
_PHOTO_HEADING = re.compile(r"^(file|image|img|photo|picture|path)(?![_ ]?(width|height|size))", re.IGNORECASE)
_MISSING = {"", "na", "n/a", "#n/a", "nan", "null", "none", "-"}
_UNNAMED_COLUMNS = ["0", "1"]  # the header that pandas writes for an array

PhotoRows = list[tuple[str, Callable[[], Labels]]]  # photo names and lazy parsers: only rows of sent photos are parsed


@dataclass(frozen=True)
class _Line:
    number: int
    cells: list[str]

    def cell(self, column: int) -> str:
        return self.cells[column] if column < len(self.cells) else ""

    def point(self, x: int, y: int) -> Point:
        given = [self.cell(column) for column in (x, y) if self.cell(column).lower() not in _MISSING]
        if len(given) == 1:
            raise LabelError(f"Line {self.number} has a point with only one coordinate.")
        return (number(given[0], self.number), number(given[1], self.number)) if given else None


def parse_csv(text: str) -> Labels | PhotoRows:
    header, lines = _split(text)
    axes = _axes(header)
    in_order = sorted(range(len(header)), key=lambda column: [*map(int, re.findall(r"\d{1,9}", header[column]))])
    xs, ys = ([column for column in in_order if axes[column] == axis] for axis in "xy")
    if len(xs) != len(ys) and min(len(xs), len(ys)) > 1:
        raise LabelError(f"Its header has {len(xs)} columns for x and {len(ys)} for y. One is missing or misspelt.")
    if not xs or len(xs) != len(ys):
        xs, ys = _columns_by_position(lines, len(header))
    if len(xs) == 1:
        return _one_face(lines, xs[0], ys[0])
    others = sorted(set(range(max(2 * len(xs) + 1, *(len(line.cells) for line in lines)))) - {*xs, *ys})
    name = max(
        others, key=lambda column: _names_photos(header[column] if column < len(header) else None, column, lines)
    )

    def face(line: _Line) -> Labels:
        points = [line.point(x, y) for x, y in zip(xs, ys, strict=True)]
        names = [point_name(header[x][:-1]).strip("_.") if x < len(header) else "" for x in xs]
        if set(names) <= landmarks.NAMED.keys():
            return Labels.named(dict(zip(names, points, strict=True)))
        return Labels.listed(points)

    return [(line.cell(name), partial(face, line)) for line in lines if line.cell(name)]


def _names_photos(heading: str | None, column: int, lines: list[_Line]) -> tuple[bool, ...]:
    """How surely a column does, rather than numbering the rows or naming persons. Of equals, the first is taken."""
    cells = [line.cell(column) for line in lines if any(line.cells)]
    is_headed = bool(_PHOTO_HEADING.search(heading or ""))
    return _are_files(cells), is_headed, all(cells) and heading != "" and len(set(cells)) == len(cells)


def _are_files(cells: list[str]) -> bool:
    return any(cell.lower().endswith(tuple(PHOTO_SUFFIXES)) for cell in cells)


def _split(text: str) -> tuple[list[str], list[_Line]]:
    """The header, if any, and the lines from there on. Titles above it, and lines of one cell, are dropped."""
    # A comma may also be a decimal mark, so it only separates if no other mark is in most lines.
    rows = [row for row in text.splitlines() if re.search(r"\d", row)]
    delimiter = next((mark for mark in ";\t|," if 2 * sum(mark in row for row in rows) > len(rows)), " ")
    reader = csv.reader(io.StringIO(text, newline=None), delimiter=delimiter, skipinitialspace=True)
    try:
        lines = [_Line(reader.line_num, [cell.strip() for cell in cells]) for cells in reader]
    except csv.Error as error:
        raise LabelError(f"Line {reader.line_num} is not CSV ({error}).") from None
    lines = [line for line in lines if len(line.cells) > 1]
    first = next((index for index, line in enumerate(lines) if _holds_coordinates(line)), None)
    if first is None:
        raise LabelError("It has no row with two coordinates.")
    headings = [index for index in range(first) if _is_heading(lines[index])]
    header = max((lines[i].cells for i in reversed(headings)), key=lambda cells: "x" in _axes(cells), default=[])
    return header, lines[max(headings, default=-1) + 1 :]


def _axes(header: list[str]) -> list[str | None]:
    """For each column "x" or "y" if its heading names that axis, else None."""
    return [match[1] if (match := _AXIS.fullmatch(cell.lower())) else None for cell in header]


def _numbers(line: _Line) -> list[str]:
    return [cell for cell in line.cells if _NUMBER.fullmatch(cell)]


def _holds_coordinates(line: _Line) -> bool:
    return len(_numbers(line)) >= 2 and _numbers(line) != _UNNAMED_COLUMNS


def _is_heading(line: _Line) -> bool:
    """Whether a line is a title or header, and not a mistyped row or an unknown point with only its number or name."""
    if _numbers(line):
        return _numbers(line) == _UNNAMED_COLUMNS
    return any(cell.lower() not in _MISSING and point_name(cell) not in landmarks.NAMED for cell in line.cells)


def _columns_by_position(lines: list[_Line], header_width: int) -> tuple[list[int], list[int]]:
    """Pairs of x and y, after a first column of names or numbers if the width is odd."""
    filled = max(column + 1 for line in lines for column, cell in enumerate(line.cells) if cell)
    full = max(header_width, *(len(line.cells) for line in lines))
    files = [column for column in range(1, min(filled, 4)) if _are_files([line.cell(column) for line in lines])]
    if files and filled - files[-1] > 4:  # after a person's name or a row's number
        return list(range(files[-1] + 1, filled, 2)), list(
            range(files[-1] + 2, filled + (filled - files[-1] + 1) % 2, 2)
        )
    width = full if filled > 3 and (full - 1) / 2 in landmarks.SCHEMES else filled
    if width == 4:
        raise LabelError("Its rows have four values. Name the columns x and y, and use ';' with decimal commas.")
    return list(range(width % 2, width, 2)), list(range(width % 2 + 1, width, 2))


def _one_face(lines: list[_Line], x: int, y: int) -> Labels:
    filled = [line for line in lines if any(line.cells)]
    for column in range(max(len(line.cells) for line in lines)):
        names = [point_name(line.cell(column)) for line in filled]
        if landmarks.NAMED.keys() & set(names):
            if len(set(names)) < len(names):
                raise LabelError("A point is named twice.")
            return Labels.named({name: line.point(x, y) for name, line in zip(names, filled, strict=True)})
    # An empty row is an unknown point, unless the face is complete without it. Spreadsheets also add them at the end.
    if len(filled) in landmarks.SCHEMES and len(lines) not in landmarks.SCHEMES:
        lines = filled
    while len(lines) not in landmarks.SCHEMES and not any(lines[-1].cells):
        lines = lines[:-1]
    return Labels.listed([line.point(x, y) for line in lines])
