"""`markovface enroll`."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path

from markovface.cli.backend import Backend
from markovface.cli.console import messages, output, progress
from markovface.cli.files import read
from markovface.core.domain import Select, Upload
from markovface.core.errors import InputError, RefusedError
from markovface.vision.folders import landmark_file, person_folders
from markovface.vision.labels.pairing import pair

_BATCH = 10  # photos a request
_TABLE = "landmarks.csv"


@dataclass
class _Run:
    backend: Backend
    folder: Path
    select: Select
    force: bool
    persons: set[str] = field(default_factory=set)
    added: int = 0
    known: int = 0
    warnings: list[str] = field(default_factory=list)
    refused: list[str] = field(default_factory=list)

    def send(self, name: str, photos: Sequence[Path]) -> None:
        """A request is all or nothing, so after a refusal the photos go one by one."""
        try:
            uploads = [read(photo, photo.name) for photo in photos]
            reply = self.backend.enroll(name, uploads, _landmarks(photos), self.select, force=self.force)
        except InputError as error:
            if len(photos) > 1:
                for photo in photos:
                    self.send(name, [photo])
                return
            causes = " ".join(r.detail for r in (error.reasons if isinstance(error, RefusedError) else [error]))
            self.refused.append(f"{photos[0].relative_to(self.folder)}: {causes.removeprefix(f'{photos[0].name}: ')}")
            return
        known = sum(warning.code == "duplicate_photo" for warning in reply.warnings)
        self.persons.add(reply.person.id)
        self.added, self.known = self.added + len(photos) - known, self.known + known
        self.warnings += [f"{name}/{w.detail}" for w in reply.warnings if w.code != "duplicate_photo"]


def run(backend: Backend, folder: Path, select: Select, *, force: bool) -> bool:
    """Returns whether every photo was taken."""
    if not (persons := person_folders(folder)):
        raise InputError("no_photos", "It needs one subfolder of photos for each person, named as them.", str(folder))
    batches = [
        (name, photos[i : i + _BATCH]) for name, photos in persons.items() for i in range(0, len(photos), _BATCH)
    ]
    tally = _Run(backend, folder, select, force)
    try:
        for name, photos in progress(batches, "Enrolling"):
            tally.send(name, photos)
    finally:
        counts = f"{tally.added} added, {tally.known} already there, {len(tally.refused)} refused"
        output.print(f"Persons: {len(tally.persons)}. Photos: {counts}.")
        for label, lines in (("Warning", tally.warnings), ("Refused", tally.refused)):
            for line in lines:
                messages.print(f"{label}: {line}")
    return not tally.refused


def _landmarks(photos: Sequence[Path]) -> list[Upload]:
    """Each photo's own file; and the folder's table, if it has a row for one of the others."""
    files = [read(file, file.name) for photo in photos if (file := landmark_file(photo))]
    if len({photo.stem.casefold() for photo in photos}) < len(photos):
        raise InputError("same_stem", "Landmarks are paired by the stem, so these photos must go one by one.")
    for path in {photo.parent / _TABLE for photo in photos if (photo.parent / _TABLE).is_file()}:
        table, others = read(path, _TABLE), [p.name for p in photos if p.parent == path.parent and not landmark_file(p)]
        paired, errors = pair(others, [table])
        if any(paired) or (others and not all("No photo" in error.detail for error in errors)):
            files.append(table)
    return files
