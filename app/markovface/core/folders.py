"""A folder with one subfolder of photos for each person."""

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
LABEL_SUFFIXES = (".json", ".pts", ".asf", ".csv")
_STRAY = (".", "__MACOSX", "@eaDir", "#recycle", "$RECYCLE")  # what systems and file servers leave about


def person_folders(folder: Path) -> dict[str, list[Path]]:
    """Each person's photos, in the order of their names. Subfolders without any are left out."""
    found = {}
    for person in sorted(path for path in folder.iterdir() if path.is_dir()):
        files = (path for path in sorted(person.rglob("*")) if path.suffix.lower() in PHOTO_SUFFIXES and path.is_file())
        if photos := [p for p in files if not any(part.startswith(_STRAY) for part in p.relative_to(folder).parts)]:
            found[person.name] = photos
    return found


def landmark_file(photo: Path) -> Path | None:
    """The one beside the photo, with the same stem."""
    beside = (photo.with_suffix(form) for suffix in LABEL_SUFFIXES for form in (suffix, suffix.upper()))
    return next((path for path in beside if path.is_file()), None)
