"""`markovface scan`."""

import stat
from collections import Counter
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from datetime import UTC, datetime
from functools import partial
from pathlib import Path

from markovface.cli.archive import settle
from markovface.cli.console import messages, output, progress
from markovface.cli.parallel import Lanes
from markovface.core.errors import ForbiddenError, InputError
from markovface.core.folders import PHOTO_SUFFIXES, VIDEO_SUFFIXES, files_below
from markovface.core.limits import YEARS
from markovface.core.names import clean_source, printable_source
from markovface.library import inputs
from markovface.library.client import MarkovFace

_BYTES_A_PHOTO = 100_000  # of a video, which take about as long


@dataclass(frozen=True)
class Options:
    """How every file is searched."""

    fps: float
    min_face: int | None
    again: bool


@dataclass(frozen=True)
class _File:
    path: Path
    source: str
    size: int
    changed_ns: int

    @property
    def is_video(self) -> bool:
        return self.path.suffix.lower() in VIDEO_SUFFIXES

    def stamp(self, options: Options) -> str:
        """With other options it may show other faces."""
        return f"{self.size} {self.changed_ns} {options.min_face} {options.fps if self.is_video else ''}"


@dataclass
class _Listing:
    files: dict[str, _File] = field(default_factory=dict)  # by source
    failures: list[str] = field(default_factory=list)
    others: int = 0

    def add(self, path: Path) -> None:
        if path.suffix.lower() not in (*PHOTO_SUFFIXES, *VIDEO_SUFFIXES):
            self.others += 1
            return
        try:
            if stat.S_ISREG((found := path.stat()).st_mode):
                source = clean_source(printable_source(path))
                self.files[source] = _File(path, source, found.st_size, found.st_mtime_ns)
        except OSError as error:
            self.fail(error)
        except InputError as error:
            self.failures.append(f"{printable_source(path)}: {error.cause}")

    def fail(self, error: OSError) -> None:
        self.failures.append(f"{printable_source(error.filename)}: {error.strerror}.")


def run(faces: MarkovFace, paths: Sequence[Path], options: Options) -> bool:
    """Returns whether everything could be read."""
    faces.info()  # a wrong collection stops it here
    listing, found, done = _Listing(), Counter[bool](), 0
    for path in (path.resolve() for path in paths):
        for below in files_below(path, listing.fail) if path.is_dir() else [path]:
            listing.add(below)
    stamps = {source: file.stamp(options) for source, file in listing.files.items()}
    known = set() if options.again else set(faces.sightings.known(stamps))
    files = [file for source, file in listing.files.items() if source not in known]
    with Lanes(faces, sum(file.size // _BYTES_A_PHOTO if file.is_video else 1 for file in files)) as lanes:
        futures = [lanes.submit(partial(_scan, file, options)) for file in files]
        for file, future in zip(progress(files, "Scanning"), futures, strict=True):
            try:
                found, done = found + future.result(), done + 1
            except InputError as error:
                listing.failures.append(f"{file.source}: {error.cause}")
        with suppress(ForbiddenError):  # a key that only records cannot ask
            settle(faces)
    output.print(
        f"Files: {done} scanned, {len(known)} unchanged, {len(listing.failures)} unreadable. Faces: {found[True]}."
    )
    if found[False]:
        messages.print(
            f"Faces older than the collection's keep_days, and not kept: {found[False]}. If you raise it, use --again."
        )
    if listing.others:
        messages.print(f"Files passed over, as neither photos nor videos by their names: {listing.others}.")
    for line in listing.failures:
        messages.print(f"Unreadable: {line}")
    return not listing.failures


def _scan(file: _File, options: Options, faces: MarkovFace) -> Counter[bool]:
    """Counts its faces or tracks by whether they are kept."""
    from markovface.vision.imaging.decode import taken_at  # noqa: PLC0415 - not needed if no file has changed

    stamp, min_face = file.stamp(options), options.min_face
    if file.is_video:
        time = _or_changed(_recorded_at(file), file)
        index = faces.index_video(
            file.path, fps=options.fps, min_face=min_face, keep=True, source=file.source, seen_at=time, stamp=stamp
        )
        return Counter(track.sighting_id is not None for track in index.tracks)
    photo = inputs.read(file.path, file.source)
    time = _or_changed(taken_at(photo.data), file)
    reply = faces.recognize(photo, top_k=1, min_face=min_face, keep=True, source=file.source, seen_at=time, stamp=stamp)
    return Counter(face.sighting_id is not None for face in reply.faces)


def _recorded_at(file: _File) -> datetime | None:
    from markovface.vision.video.decode import recorded_at  # noqa: PLC0415 - FFmpeg is slow to load

    with inputs.opened(file.path, file.source) as opened:
        return recorded_at(opened, file.source)


def _or_changed(time: datetime | None, file: _File) -> datetime:
    return time if time and time.year in YEARS else datetime.fromtimestamp(file.changed_ns / 1e9, UTC)
