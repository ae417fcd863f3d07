"""Which landmarks belong to which photo."""

import unicodedata
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import PureWindowsPath

from markovface.core.domain import Upload
from markovface.core.errors import InputError
from markovface.vision.labels.formats import parse
from markovface.vision.labels.points import LabelError, Labels
from markovface.vision.labels.table import PhotoRows


@dataclass(frozen=True)
class LabelFile:
    """One face's points, and the name of their file for error messages."""

    filename: str
    labels: Labels


@contextmanager
def blaming(filename: str | None) -> Iterator[None]:
    """Turn a `LabelError` into an `InputError` that names the file."""
    try:
        yield
    except LabelError as error:
        raise InputError("bad_landmarks", str(error), filename) from None


def pair(photos: Sequence[str], files: Sequence[Upload]) -> tuple[list[LabelFile | None], list[InputError]]:
    """For each photo's file name its landmarks, if any; and an error for each file that cannot be used."""
    paired: list[LabelFile | None] = [None] * len(photos)
    photos_by_key: dict[str, list[int]] = {}
    for index, photo in enumerate(photos):
        for key in {name_key(photo), name_key(_stem(photo))}:
            photos_by_key.setdefault(key, []).append(index)

    def take(file: Upload) -> None:
        parsed, before = parse(file), paired.count(None)
        named: PhotoRows = [(_stem(file.filename), lambda: parsed)] if isinstance(parsed, Labels) else parsed
        for name, read in named:
            fitting = photos_by_key.get(name_key(name)) or photos_by_key.get(name_key(_stem(name)), [])
            if free := [index for index in fitting if paired[index] is None]:
                paired[free[0]], rows[free[0]] = LabelFile(file.filename, read()), name
            elif any(rows.get(index, name) != name and _stem(rows[index]) == _stem(name) for index in fitting):
                raise LabelError(f"Several rows could be for {photos[fitting[0]]}, such as {name}. Send only its own.")
        if paired.count(None) == before:
            what = "this file's stem" if isinstance(parsed, Labels) else "a name from its rows"
            raise LabelError(f"No photo that still lacks landmarks has {what}.")

    errors = []
    for file in files:
        rows: dict[int, str] = {}  # the name in the row that each photo got from this file
        try:
            with blaming(file.filename):
                take(file)
        except InputError as error:
            errors.append(error)
    return paired, errors


def single(photo: str, file: Upload) -> LabelFile:
    """The labels for a single photo. Names need only match if the file holds several faces."""
    with blaming(file.filename):
        parsed = parse(file)
        if isinstance(parsed, Labels):
            return LabelFile(file.filename, parsed)
        rows = [
            read
            for name, read in parsed
            if len(parsed) == 1 or name_key(_stem(photo)) in map(name_key, (name, _stem(name)))
        ]
        if len(rows) != 1:
            raise LabelError(f"It needs exactly one row for {photo}, and has {len(rows)}.")
        return LabelFile(file.filename, rows[0]())


def _stem(name: str) -> str:
    return PureWindowsPath(name).stem


def name_key(name: str) -> str:
    return unicodedata.normalize("NFC", PureWindowsPath(name).name).casefold()
