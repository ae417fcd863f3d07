"""`markovface enroll`."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path

from markovface.cli.console import messages, output, progress
from markovface.core.domain import Select, Upload
from markovface.core.errors import InputError, RefusedError
from markovface.core.folders import landmark_file, person_folders
from markovface.library.client import MarkovFace
from markovface.library.inputs import printable, read

_BATCH = 10  # photos a request
_TABLE = "landmarks.csv"


@dataclass
class _Run:
    """Sends photos, and keeps count of what became of them."""

    faces: MarkovFace
    folder: Path
    select: Select
    force: bool
    persons: set[str] = field(default_factory=set)
    added: int = 0
    known: int = 0
    warnings: list[str] = field(default_factory=list)
    refused: list[str] = field(default_factory=list)

    def send(self, name: str, photos: Sequence[Path]) -> None:
        """A request is all or nothing, so after a refusal the other photos are sent again.

        They stay together, because a new person's photos are checked against one another.
        """
        try:
            uploads = [read(photo, photo.name) for photo in photos]
            reply = self.faces.enroll(name, uploads, landmarks=_landmarks(photos), select=self.select, force=self.force)
        except InputError as error:
            for rest in self._after_refusal(photos, error.reasons if isinstance(error, RefusedError) else [error]):
                self.send(name, rest)
            return
        known = sum(warning.code == "duplicate_photo" for warning in reply.warnings)
        self.persons.add(reply.person.id)
        self.added, self.known = self.added + len(photos) - known, self.known + known
        self.warnings += [f"{name}/{w.detail}" for w in reply.warnings if w.code != "duplicate_photo"]

    def _after_refusal(self, photos: Sequence[Path], reasons: Sequence[InputError]) -> list[list[Path]]:
        """Lists the photos that are to blame, and returns the requests to try next."""
        rest = []
        for photo in photos:
            own_files = {printable(file.name) for file in (photo, landmark_file(photo)) if file}
            if own := [reason for reason in reasons if len(photos) == 1 or reason.filename in own_files]:
                causes = (r.cause if r.filename == printable(photo.name) else r.detail for r in own)
                self.refused.append(f"{photo.relative_to(self.folder)}: {' '.join(causes)}")
            else:
                rest.append(photo)
        if len(rest) == len(photos):  # the cause names none of them, so each is tried alone
            return [[photo] for photo in rest]
        return [rest] if rest else []


def run(faces: MarkovFace, folder: Path, select: Select, *, force: bool) -> bool:
    """Returns whether every photo was taken."""
    if not (persons := person_folders(folder)):
        raise InputError("no_photos", "It needs one subfolder of photos for each person, named as them.", str(folder))
    batches = [(name, batch) for name, photos in persons.items() for batch in _batches(photos)]
    tally = _Run(faces, folder, select, force)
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


def _batches(photos: Sequence[Path]) -> list[list[Path]]:
    """Landmarks and refusals are paired with photos by name, so no two in a batch share a stem."""
    batches: list[dict[str, Path]] = []
    for photo in photos:
        stem = photo.stem.casefold()
        if (batch := next((b for b in batches if len(b) < _BATCH and stem not in b), None)) is None:
            batches.append(batch := {})
        batch[stem] = photo
    return [list(batch.values()) for batch in batches]


def _landmarks(photos: Sequence[Path]) -> list[Upload]:
    """Each photo's own file; and the folder's table, unless it is sound and has no row for any of the others."""
    files = [read(file, file.name) for photo in photos if (file := landmark_file(photo))]
    for path in sorted({photo.parent / _TABLE for photo in photos if (photo.parent / _TABLE).is_file()}):
        from markovface.vision.labels.pairing import UnpairedError, pair  # noqa: PLC0415 - it loads NumPy

        table, others = read(path, _TABLE), [p.name for p in photos if p.parent == path.parent and not landmark_file(p)]
        if others and not any(isinstance(error, UnpairedError) for error in pair(others, [table])[1]):
            files.append(table)
    return files
