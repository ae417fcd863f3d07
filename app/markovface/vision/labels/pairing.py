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


class UnpairedError(InputError):
    """A landmark file that can be read, but belongs to none of the photos."""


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
        for key in {_key(photo), _key(_stem(photo))}:
            photos_by_key.setdefault(key, []).append(index)

    def unpaired_photo(name: str) -> int | None:
        return next((index for index in photos_by_key.get(_key(name), []) if paired[index] is None), None)

    errors = []
    for file in files:
        try:
            with blaming(file.filename):
                parsed = parse(file)
                rows = [(_stem(file.filename), lambda x=parsed: x)] if isinstance(parsed, Labels) else parsed
                before = paired.count(None)
                for name, read in rows:
                    if (
                        found := next(
                            (i for i in (unpaired_photo(name), unpaired_photo(_stem(name))) if i is not None), None
                        )
                    ) is not None:
                        paired[found] = LabelFile(file.filename, read())
                if paired.count(None) == before:
                    what = "this file's stem" if isinstance(parsed, Labels) else "a name from its first column"
                    raise UnpairedError(
                        "bad_landmarks", f"No photo that still lacks landmarks has {what}.", file.filename
                    )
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
            read for name, read in parsed if len(parsed) == 1 or _key(_stem(photo)) in map(_key, (name, _stem(name)))
        ]
        if len(rows) != 1:
            raise LabelError(f"It needs exactly one row for {photo}, and has {len(rows)}.")
        return LabelFile(file.filename, rows[0]())


def _stem(name: str) -> str:
    return PureWindowsPath(name).stem


def _key(name: str) -> str:
    return unicodedata.normalize("NFC", PureWindowsPath(name).name).casefold()
