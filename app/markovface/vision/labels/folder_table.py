"""A folder's `landmarks.csv`, with a row for each photo beside or below it."""

import itertools
from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path, PureWindowsPath

from markovface.core.domain import Upload
from markovface.vision.labels.formats import parse
from markovface.vision.labels.pairing import blaming, name_key
from markovface.vision.labels.points import LabelError, Labels


def rows_by_photo(photos: Sequence[Path], table: Path) -> tuple[dict[Path, Labels], list[str]]:
    """For a table on disk, and the photos beside or below it. Also returns the names of rows that fit none.

    A row names its photo by the end of its path, with or without the suffix. One that fits several is refused.
    """
    by_name = defaultdict[str, list[Path]](list)
    for photo in dict.fromkeys(photos):
        by_name[name_key(photo.name)].append(photo)
        by_name[name_key(photo.stem)].append(photo)
    found, unused = dict[Path, Labels](), list[str]()
    with blaming(str(table)):
        if isinstance(rows := parse(Upload(table.name, table.read_bytes()), limited=False), Labels):
            raise LabelError("It holds one face's points. Name it as its photo, or give it a row for each photo.")
        for name, read in rows:
            fitting = by_name.get(name_key(name)) or by_name.get(name_key(PureWindowsPath(name).stem), [])
            fitting = _nearest([photo for photo in fitting if _may_be(photo, name, table.parent)], name, table.parent)
            if len(fitting) > 1 or (fitting and fitting[0] in found):
                raise LabelError(f"It is unclear which photo the row {name} is for. Give each its path, and one row.")
            found |= {photo: read() for photo in fitting}
            unused += [] if fitting else [name]
        if not found:
            raise LabelError(f"No row is for any of the photos. The first is for {rows[0][0] if rows else 'none'}.")
    return found, unused


def _shared_folders(photo: Path, name: str) -> int:
    """How many of the folders that hold it, from the innermost, are also those of the name."""
    pairs = zip(reversed(photo.parent.parts), reversed(PureWindowsPath(name).parent.parts), strict=False)
    return sum(1 for _ in itertools.takewhile(lambda both: name_key(both[0]) == name_key(both[1]), pairs))


def _depth(photo: Path, home: Path) -> int:
    """How many folders lie between the table's and the photo. For one that is elsewhere, only its own counts."""
    return len(photo.parent.relative_to(home).parts) if photo.is_relative_to(home) else 1


def _may_be(photo: Path, name: str, home: Path) -> bool:
    """The name is the end of the photo's path. Or it ends as that does below the table, and began on another disk."""
    folders, shared = PureWindowsPath(name).parent.parts, _shared_folders(photo, name)
    if shared == len(folders) or shared < _depth(photo, home):
        return shared == len(folders)
    other = folders[-shared - 1]
    return not any((parent / other).is_dir() for parent in (home, *photo.parents[shared + 1 : shared + 2]))


def _nearest(photos: list[Path], name: str, home: Path) -> list[Path]:
    """Those that share most folders with the name, and of these any whose whole path from the table it is."""
    most = max((_shared_folders(photo, name) for photo in photos), default=0)
    photos = [photo for photo in photos if _shared_folders(photo, name) == most]
    return [photo for photo in photos if _depth(photo, home) <= most] or photos
