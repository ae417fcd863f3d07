"""Folders of photos, such as one with a subfolder for each person."""

import os
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path

PHOTO_SUFFIXES = [
    ".jpg",
    ".jpeg",
    ".png",
    ".webp",
    ".heic",
    ".heif",
    ".avif",
    ".tif",
    ".tiff",
    ".bmp",
    ".gif",
    ".pgm",
    ".ppm",
]
VIDEO_SUFFIXES = [".mp4", ".m4v", ".mov", ".3gp", ".mkv", ".webm", ".avi", ".wmv", ".flv"]
VIDEO_SUFFIXES += [".mpg", ".mpeg", ".vob", ".ts", ".mts", ".m2ts"]
LABEL_TABLE = "landmarks.csv"
LABEL_SUFFIXES = (".json", ".pts", ".asf", ".csv")
_STRAY = (".", "__MACOSX", "@eaDir", "#recycle", "$RECYCLE")  # what systems and file servers leave about


def person_folders(folder: Path) -> dict[str, list[Path]]:
    """Each person's photos, in the order of their names. Subfolders without any are left out."""
    persons = sorted(path for path in folder.iterdir() if path.is_dir() and not path.name.startswith(_STRAY))
    return {person.name: photos for person in persons if (photos := photos_below(person))}


def photos_below(folder: Path) -> list[Path]:
    """At any depth, in the order of their names."""
    files = (path for path in sorted(folder.rglob("*")) if path.suffix.lower() in PHOTO_SUFFIXES and path.is_file())
    return [path for path in files if not any(part.startswith(_STRAY) for part in path.relative_to(folder).parts)]


def files_below(folder: Path, on_error: Callable[[OSError], None]) -> Iterator[Path]:
    """Of any kind and at any depth, in the order of their names. A link to a folder is followed, but only once."""
    seen = set()
    for parent, folders, names in os.walk(folder, onerror=on_error, followlinks=True):
        if (real := os.path.realpath(parent)) in seen:
            folders.clear()
            continue
        seen.add(real)
        folders[:] = sorted(name for name in folders if not name.startswith(_STRAY))
        yield from (Path(parent, name) for name in sorted(names) if not name.startswith(_STRAY))


def label_tables(photos: Iterable[Path], root: Path) -> dict[Path, list[Path]]:
    """Each `landmarks.csv` within `root`, with the photos beside or below it. Outer ones come first."""
    below = defaultdict[Path, list[Path]](list)
    for photo in photos:
        for folder in photo.parents if photo.is_relative_to(root) else [photo.parent, root]:
            below[folder].append(photo)
            if folder == root:
                break
    folders = (folder for folder in sorted(below) if folder.is_dir())
    tables = (file for folder in folders for file in folder.iterdir() if file.name.lower() == LABEL_TABLE)
    return {table: below[table.parent] for table in tables}


def landmark_file(photo: Path) -> Path | None:
    """The one beside the photo, with the same stem."""
    beside = (photo.with_suffix(form) for suffix in LABEL_SUFFIXES for form in (suffix, suffix.upper()))
    return next((path for path in beside if path.is_file()), None)
