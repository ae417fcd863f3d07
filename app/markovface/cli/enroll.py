"""`markovface enroll`."""

import itertools
from collections.abc import Callable, Iterator, Mapping, Sequence
from concurrent.futures import Future
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path

from markovface.cli.console import messages, output, progress
from markovface.cli.parallel import Lanes
from markovface.cli.staff_list import StaffList, Subject
from markovface.core.domain import Details, Select, Upload
from markovface.core.errors import ConflictError, InputError, RefusedError
from markovface.core.folders import label_tables, landmark_file, person_folders
from markovface.library import inputs
from markovface.library.client import MarkovFace
from markovface.library.inputs import printable, read

_BATCH = 10  # photos a request


@dataclass(frozen=True)
class Options:
    """How every photo is taken."""

    folder: Path  # that photos are named from
    select: Select
    min_face: int | None
    force: bool


@dataclass
class _Tally:
    """Sends one batch of photos, and keeps count of what became of them."""

    options: Options
    labels: Mapping[Path, bytes]  # from tables
    persons: set[str] = field(default_factory=set)
    added: int = 0
    known: int = 0
    warnings: list[str] = field(default_factory=list)
    refused: list[str] = field(default_factory=list)

    def send(self, faces: MarkovFace, who: Details, photos: Sequence[Path]) -> None:
        """A request is all or nothing, so after a refusal the other photos are sent again.

        They stay together, because a new person's photos are checked against one another.
        """
        try:
            uploads = [read(photo, photo.name) for photo in photos]
            options, marks = self.options, _landmarks(photos, self.labels)
            reply = faces.enroll(
                who.name, uploads, external_id=who.external_id, metadata=who.metadata or None, landmarks=marks,
                select=options.select, force=options.force, min_face=options.min_face,
            )  # fmt: skip
        except ConflictError as error:
            self.refused += [f"{self._shown(photo)}: {error.detail}" for photo in photos]
            return
        except InputError as error:
            for rest in self._after_refusal(photos, error.reasons if isinstance(error, RefusedError) else [error]):
                self.send(faces, who, rest)
            return
        known = sum(warning.code == "duplicate_photo" for warning in reply.warnings)
        self.persons.add(reply.person.id)
        self.added, self.known = self.added + len(photos) - known, self.known + known
        label = who.name if who.external_id is None else f"{who.name} ({who.external_id})"
        warnings = (warning for warning in reply.warnings if warning.code != "duplicate_photo")
        self.warnings += [f"{label}{'/' if warning.filename else ': '}{warning.detail}" for warning in warnings]

    def register(self, faces: MarkovFace, who: Details) -> None:
        """Somebody of a sheet who has no photo yet."""
        for person in faces.persons(external_id=who.external_id) or [faces.create_person(**vars(who))]:
            self.persons.add(faces.update_person(person.id, metadata=who.metadata or person.metadata).id)
            self.warnings += [] if person.samples else [f"{who.name} ({who.external_id}) has no photo yet."]

    def _shown(self, photo: Path) -> Path:
        return photo.relative_to(self.options.folder) if photo.is_relative_to(self.options.folder) else photo

    def _after_refusal(self, photos: Sequence[Path], reasons: Sequence[InputError]) -> list[list[Path]]:
        """Lists the photos that are to blame, and returns the requests to try next."""
        rest = []
        for photo in photos:
            own_files = {printable(file.name) for file in (photo, landmark_file(photo)) if file} | {
                printable(f"{photo.stem}.json")
            }
            if own := [reason for reason in reasons if len(photos) == 1 or reason.filename in own_files]:
                causes = (r.cause if r.filename == printable(photo.name) else r.detail for r in own)
                self.refused.append(f"{self._shown(photo)}: {' '.join(causes)}")
            else:
                rest.append(photo)
        if len(rest) == len(photos):  # the cause names none of them, so each is tried alone
            return [[photo] for photo in rest]
        return [rest] if rest else []


def from_folder(folder: Path) -> StaffList:
    if not (persons := person_folders(folder)):
        raise InputError("no_photos", "It needs one subfolder of photos for each person, named as them.", str(folder))
    return StaffList([Subject(Details(name), photos) for name, photos in persons.items()])


def run(faces: MarkovFace, listed: StaffList, options: Options) -> bool:
    """Returns whether every photo was taken."""
    faces.info()  # a wrong collection stops it here
    subjects, futures = listed.subjects, list[Future[_Tally]]()
    labels, spare = _read_tables([photo for one in subjects for photo in one.photos], options.folder)

    def job(who: Details, batch: list[Path]) -> Callable[[MarkovFace], _Tally]:
        return partial(_send, options, who, batch, {photo: labels[photo] for photo in batch if photo in labels})

    jobs = [[job(one.details, batch) for batch in _batches(one.photos) or [[]]] for one in subjects]

    def in_rounds(lanes: Lanes) -> Iterator[_Tally]:
        """A person's batches go in turn, since each is checked against those before it."""
        for one_of_each in itertools.zip_longest(*jobs):
            futures.extend(begun := [lanes.submit(job) for job in one_of_each if job])
            yield from (future.result() for future in begun)

    try:
        with Lanes(faces, sum(len(one.photos) for one in subjects)) as lanes:
            for _ in zip(progress(range(sum(map(len, jobs))), "Enrolling"), in_rounds(lanes), strict=True):
                pass
    finally:  # so that an interrupted run is reported too
        tallies = [future.result() for future in futures if not (future.cancelled() or future.exception())]
        refused = listed.refused + [line for tally in tallies for line in tally.refused]
        warnings = listed.skipped + spare + [line for tally in tallies for line in tally.warnings]
        added, known = sum(tally.added for tally in tallies), sum(tally.known for tally in tallies)
        counts = f"{added} added, {known} already there, {len(refused)} refused"
        output.print(f"Persons: {len({one for tally in tallies for one in tally.persons})}. Photos: {counts}.")
        for label, lines in (("Warning", warnings), ("Refused", refused)):
            for line in lines:
                messages.print(f"{label}: {line}")
    return not refused


def _send(
    options: Options, who: Details, photos: Sequence[Path], labels: Mapping[Path, bytes], faces: MarkovFace
) -> _Tally:
    tally = _Tally(options, labels)
    if photos:
        tally.send(faces, who, photos)
    else:
        tally.register(faces, who)
    return tally


def _batches(photos: Sequence[Path]) -> list[list[Path]]:
    """Landmarks and refusals are paired with photos by name, so no two in a batch share a stem."""
    batches: list[dict[str, Path]] = []
    for photo in photos:
        stem = photo.stem.casefold()
        if (batch := next((b for b in batches if len(b) < _BATCH and stem not in b), None)) is None:
            batches.append(batch := {})
        batch[stem] = photo
    return [list(batch.values()) for batch in batches]


def _read_tables(photos: Sequence[Path], folder: Path) -> tuple[dict[Path, bytes], list[str]]:
    """The labels from each `landmarks.csv` as JSON, by photo; and a warning for each table with rows to spare.

    A table that cannot be used stops the command before anybody is enrolled without it.
    """
    labels, warnings = dict[Path, bytes](), list[str]()
    for table, below in label_tables(photos, folder).items():
        from markovface.vision.labels.folder_table import rows_by_photo  # noqa: PLC0415 - it loads NumPy

        found, unused = rows_by_photo(below, table)
        labels |= {photo: inputs.landmarks(one.shape).data for photo, one in found.items()}
        warnings += [f"{table}: rows that are for no photo: {len(unused)}, such as {unused[0]}."] if unused else []
    return labels, warnings


def _landmarks(photos: Sequence[Path], from_tables: Mapping[Path, bytes]) -> list[Upload]:
    """Each photo's own file, or else its row of a table."""
    files = []
    for photo in photos:
        if file := landmark_file(photo):
            files.append(read(file, file.name))
        elif photo in from_tables:
            files.append(Upload(printable(f"{photo.stem}.json"), from_tables[photo]))
    return files
