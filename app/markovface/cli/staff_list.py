"""A sheet with one person a row: an id, a name, their photos, and anything else as metadata."""

import glob
import re
import unicodedata
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from markovface.cli.spreadsheet import Row, readings
from markovface.core.domain import Details
from markovface.core.errors import InputError, quoted
from markovface.core.folders import PHOTO_SUFFIXES, photos_below
from markovface.core.names import clean_details, folded

# Headings without case, accents, spaces or marks. Of the patterns for one thing, the first that fits any column counts.
_WHO = "(employee|emp|staff|student|member|person|personnel|user|badge)"
_IDS = ("externalid", f"id|{_WHO}(id|number|no|nr|code)", _WHO)
_NAMES = (f"(full|display|{_WHO})?name",)
_GIVEN_NAMES, _FAMILY_NAMES = ("(first|given|fore)name",), ("(last|family|sur)name",)
_PHOTOS = r"(photo|photograph|image|picture|portrait|file)s?(file|path|name|filename|folder)?s?\d*"
_NO_VALUE = re.compile(r"#(N/A|[A-Z/0]+[!?])|(?i:n/a|null|none|nan|tbd|[-?]+)")  # an error, or a placeholder
_ROUNDED = re.compile(r"\d([.,]\d+)?E\+\d+|\d+[.,]0+", re.IGNORECASE)  # an id that was taken for a number


@dataclass(frozen=True)
class Headings:
    """Those that the user named. The others are known by their usual words."""

    id: str | None = None
    name: str | None = None
    photos: Sequence[str] = ()


@dataclass(frozen=True)
class Subject:
    """Somebody to enroll."""

    details: Details
    photos: list[Path]


@dataclass
class StaffList:
    """The persons of a sheet, and a line for each row or photo that cannot be taken or is no person's."""

    subjects: list[Subject] = field(default_factory=list)
    refused: list[str] = field(default_factory=list)
    skipped: list[str] = field(default_factory=list)


@dataclass(frozen=True)
class _Columns:
    header: Row
    id: int
    names: Sequence[int]
    photos: Sequence[int]

    def details(self, cells: Sequence[str]) -> Details:
        others = (i for i, cell in enumerate(cells) if cell and i not in (self.id, *self.names, *self.photos))
        metadata = {self._title(column): cells[column] for column in others}
        parts = [" ".join(cells[i].split()) for i in self.names if not cells[i].startswith("#")]
        whole = [part for part in parts if all(f" {other} " in f" {part} " for other in parts) and " " in part]
        name = whole[0] if whole else " ".join(parts).strip()
        return Details(name, "" if _NO_VALUE.fullmatch(cells[self.id]) else cells[self.id], metadata)

    def _title(self, column: int) -> str:
        title = " ".join(self.header.cells[column].split())
        is_plain = title and title not in self.header.cells[:column]
        return title if is_plain else f"{title or 'column'} {column + 1}"


def read_staff_list(path: Path, folder: Path, headings: Headings) -> StaffList:
    """Photos are sought in `folder`. What could give a person another's id or face stops it whole."""
    columns, rows = _table(path, headings)
    result, seen, owners = StaffList(), dict[str | None, tuple[int, Subject]](), dict[Path, int]()
    for number, cells, _ in (_checked(row, columns, path) for row in rows):
        if not any(cells) or cells == columns.header.cells:
            continue
        said, named = columns.details(cells), [cells[column] for column in columns.photos if cells[column]]
        if not (named or (said.external_id and any(map(str.isalpha, said.name)))):
            result.skipped.append(f"Row {number} has no photo, and not both an id and a name.")
            continue
        try:
            details = clean_details(said)
        except InputError as error:
            result.refused.append(f"Row {number}: {error.detail}")
            continue
        first, subject = seen.setdefault(details.external_id, (number, Subject(details, [])))
        if subject.details.name != details.name:
            raise _fault(path, f"Rows {first} and {number} give the id {details.external_id} to different names.")
        subject.details.metadata.update(details.metadata | subject.details.metadata)
        for text, photos in (found for cell in named for found in _photos(cell, folder)):
            for photo in (photo for photo in photos if owners.setdefault(photo, first) != first):
                raise _fault(path, f"Rows {owners[photo]} and {number} give the photo {quoted(photo.name)} to two ids.")
            subject.photos.extend(photo for photo in photos if photo not in subject.photos)
            result.refused += [] if photos else [f"Row {number}: There is no photo {quoted(text)} in {folder}."]
    if not (seen or result.refused):
        raise _fault(path, "It has no person below its header.")
    result.subjects = [subject for _, subject in seen.values()]
    return result


def _checked(row: Row, columns: _Columns, path: Path) -> Row:
    """With as many cells as the header."""
    width = len(columns.header.cells)
    cells = [*row.cells, *[""] * width][:width]
    if not row.is_sound:
        raise _fault(path, f"Row {row.number} has a quote that is not closed, or text after one that is.")
    if any(row.cells[width:]):
        raise _fault(path, f"Row {row.number} has more cells than the header. Put a cell with a comma in quotes.")
    if _ROUNDED.fullmatch(cells[columns.id]):
        advice = "a spreadsheet has taken it for a number. Format the column as text, and enter the ids again."
        raise _fault(path, f"Row {row.number} has the id {cells[columns.id]}: {advice}")
    return Row(row.number, cells)


def _table(path: Path, headings: Headings) -> tuple[_Columns, list[Row]]:
    """Titles and empty rows may stand above the header."""
    tables, nearest = [], ["id", "name", "photo"]
    for rows in readings(path):
        for place, row in enumerate(rows):
            ids, names, photos = _roles(row, headings)
            if len(ids) > 1:
                options = " or ".join(quoted(row.cells[column]) for column in ids)
                raise _fault(path, f"The ids may be in {options}. Say which with --id-column.")
            lacking = [what for what, found in (("id", ids), ("name", names), ("photo", photos)) if not found]
            if not lacking:
                tables.append((_Columns(row, ids[0], names, photos), rows[place + 1 :]))
                break
            nearest = min(nearest, lacking, key=len)
    if len(tables) > 1:
        raise _fault(path, "Several of its sheets list persons. Save the one that you mean as a file of its own.")
    if not tables:
        options = " and ".join(f"--{what}-column" for what in nearest)
        raise _fault(path, f"No header has a column called {' or '.join(nearest)}. Name it with {options}.")
    return tables[0]


def _roles(row: Row, headings: Headings) -> tuple[list[int], list[int], list[int]]:
    """The columns of the id, the name and the photos, if this row is the header."""
    words = [_word(cell) for cell in row.cells]

    def columns(named: str | None, patterns: Sequence[str]) -> list[int]:
        if named:
            return [i for i, cell in enumerate(row.cells) if folded(cell).split() == folded(named).split()]
        fitting = ([i for i, word in enumerate(words) if re.fullmatch(pattern, word)] for pattern in patterns)
        return next(filter(None, fitting), [])

    given, family, whole = (
        columns(None, _GIVEN_NAMES)[:1],
        columns(None, _FAMILY_NAMES)[:1],
        columns(headings.name, _NAMES)[:1],
    )
    if not headings.name and not (whole and words[whole[0]] != "name"):  # beside a part, "name" is the other part
        whole = given + family if given and family else (given + whole + family if whole else [])
    photos = [column for named in headings.photos or [""] for column in columns(named, [_PHOTOS])]
    return (columns(headings.id, _IDS) if whole or photos else []), whole, photos


def _word(heading: str) -> str:
    return "".join(filter(str.isalnum, folded(re.sub(r"\(.*\)", "", heading))))


def _photos(cell: str, folder: Path, separators: Sequence[str] = (r"[;|\n]", ",")) -> Iterator[tuple[str, list[Path]]]:
    """Each file, folder or pattern that a cell names, with its photos. A file's own name may hold a separator."""
    if (found := _found(cell, folder)) or not separators:
        yield cell, found
        return
    for part in filter(None, map(str.strip, re.split(separators[0], cell))):
        yield from _photos(part, folder, separators[1:])


def _found(text: str, folder: Path) -> list[Path]:
    """Sheets from Windows have backslashes, and file names from macOS have their accents apart."""
    for form in ("NFC", "NFD") if "\0" not in text else ():
        pattern = glob.escape(unicodedata.normalize(form, text.replace("\\", "/"))).replace("[*]", "*")
        if paths := [folder / name for name in sorted(glob.glob(pattern, root_dir=folder))]:  # noqa: PTH207 - it may be absolute
            return [photo for path in paths for photo in _photos_at(path, matched="*" in text)]
    return []


def _photos_at(path: Path, *, matched: bool) -> list[Path]:
    if path.is_dir():
        return photos_below(path)
    return [] if matched and path.suffix.lower() not in PHOTO_SUFFIXES else [path]


def _fault(path: Path, detail: str) -> InputError:
    return InputError("bad_sheet", f"{detail} Nothing was enrolled.", str(path))
