"""Export and import of one collection."""

from collections.abc import Callable, Iterator, Sequence, Set
from contextlib import suppress
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import BinaryIO

from markovface.core.domain import DEFAULT_COLLECTION, CollectionSettings, Person, Progress, Sample
from markovface.core.errors import ConflictError, InputError, NotFoundError
from markovface.core.names import normal_name
from markovface.core.parallel import in_order
from markovface.services import editing, export_file, identities, sighting_transfer
from markovface.services.editing import Edit, NewPerson, StudiedSample
from markovface.services.export_file import Record
from markovface.services.gallery import Gallery, Snapshot
from markovface.services.wiring import Services
from markovface.storage.database import Database, Store
from markovface.storage.patience import patiently
from markovface.storage.persons import Listing
from markovface.storage.transaction import Contents

Whole = tuple[Person, list[Sample]]
_ALL = 2**31 - 1


@dataclass
class Imported:
    """How much an import added, and a line for each person whom it refused."""

    persons: int = 0
    samples: int = 0
    sightings: int | None = None  # if the file has any
    refused: list[str] = field(default_factory=list)
    note: str | None = None  # about the collection


@patiently()
def export(
    database: Database,
    collection: str,
    wanted: Sequence[str],
    file: BinaryIO,
    progress: Progress,
    *,
    sightings: bool = True,
) -> tuple[int, int]:
    """Everything, or whoever has one of the `wanted` names or external ids. Returns how many persons and sightings.

    Each is read in a transaction of its own, so that no erasure has to wait.
    """

    def everybody(keys: Sequence[int], whole: Callable[[int], Whole | None]) -> Iterator[Whole]:
        return filter(None, map(whole, progress(keys, "Exporting")))

    if not database.is_current:
        keys = _older_keys(database, collection, wanted)
        return export_file.write(file, everybody(keys, partial(_older, database)), CollectionSettings(), plain=True)
    with Store(database, collection).read() as contents:
        keys = _chosen(wanted, partial(_keys_of, contents)) if wanted else contents.persons.keys()
        found, plain = contents.status.collection, not contents.persons.have_more_than_names()
        kept = sighting_transfer.keys_to_export(contents, keys if wanted else None) if sightings else []
    store = Store(database, found.key)
    lines = sighting_transfer.exported(store, progress(kept, "Exporting sightings")) if kept else None
    return export_file.write(
        file, everybody(keys, partial(_whole, store)), found.settings, plain=plain, sightings=lines
    )


def other_collections(database: Database) -> int:
    """How many there are beside any one."""
    if not database.is_current:
        return 0
    with database.read() as transaction:
        return transaction.collections.totals()[0] - 1


@patiently()
def import_(services: Services, collection: str, path: Path, progress: Progress, *, merge: bool) -> Imported:
    """The whole file is checked first. Then each person arrives whole, and what is already there is not added again.

    A collection that does not exist is made. It, or one that is still untouched, takes the file's settings.
    """
    summary, result, arrived = (
        export_file.check(path, services.engines.store.general().mean),
        Imported(),
        dict[str, str](),
    )
    result.note = _prepare(services, collection, summary.settings)
    gallery, ids = services.within(collection).gallery, summary.person_ids
    arrivals = in_order(
        partial(_prepared, gallery, set(ids), merge=merge), export_file.records(path), services.settings.threads
    )
    for _, arrival in zip(progress(ids, "Importing"), arrivals, strict=True):
        try:
            edit = gallery.with_snapshot(arrival.apply)
        except (InputError, ConflictError) as error:
            result.refused.append(f"{arrival.record.name}: {error.detail}")
        else:
            result.persons += isinstance(edit.person, NewPerson)
            result.samples += len(edit.added)
            arrived[arrival.record.id] = edit.person.id or arrival.record.id
    if summary.sightings:
        added = sighting_transfer.imported(
            gallery, export_file.sighting_lines(path), arrived, services.settings.threads
        )
        shown = progress(range(summary.sightings), "Importing sightings")
        result.sightings = sum(is_new for _, is_new in zip(shown, added, strict=True))
    return result


def _prepare(services: Services, name: str, settings: CollectionSettings) -> str | None:
    with suppress(ConflictError):
        services.collections.create(name, settings)
        return "The collection was made."
    found = services.collections.get(name)
    if settings in (found.settings, CollectionSettings()):
        return None
    if found.persons or found.settings != CollectionSettings():
        return "The collection keeps its own settings, which differ from the file's."
    services.collections.configure(found.key, vars(settings))
    return "The collection took the file's settings."


class _Arrival:
    """One person of a file. Several are studied at a time, but they are stored in the file's order."""

    def __init__(self, record: Record, store: Store, in_file: Set[str], *, merge: bool) -> None:
        self.record, self._store, self._in_file, self._merge = record, store, in_file, merge
        self._samples = {sample.sha256: sample.sample() for sample in record.samples}
        self._studied: dict[tuple[str, str], StudiedSample] = {}

    def study(self, now: Snapshot) -> None:
        """Outside any transaction, for which an erasure would have to wait."""
        with self._store.read() as contents:
            _, digests = self._fresh(contents)
        for digest in digests:
            self._sample(digest, now)

    def apply(self, now: Snapshot) -> Edit:
        edits: list[Edit] = []

        def plan(contents: Contents) -> Edit:
            person, digests = self._fresh(contents)
            details = None
            if isinstance(person, Person) and person.id != self.record.id:
                details = identities.joined(person, self.record.details)
            edits.append(Edit(person, added=[self._sample(digest, now) for digest in digests], details=details))
            return edits[-1]

        editing.apply(self._store, now, plan)
        return edits[-1]

    def _sample(self, digest: str, now: Snapshot) -> StudiedSample:
        if (now.tag, digest) not in self._studied:
            self._studied[now.tag, digest] = StudiedSample.of(self._samples[digest], now.engine)
        return self._studied[now.tag, digest]

    def _fresh(self, contents: Contents) -> tuple[Person | NewPerson, list[str]]:
        person = self._person(contents)
        known = contents.samples.by_digest(person, self._samples) if isinstance(person, Person) else {}
        return person, [digest for digest in self._samples if digest not in known]

    def _person(self, contents: Contents) -> Person | NewPerson:
        record, details = self.record, self.record.details
        if person := contents.persons.find(record.id):
            return person
        holder = identities.holder(contents, details)
        if holder is None and details.external_id is None:  # the file's own namesakes are known to be other people
            namesakes = (one for one in contents.persons.named(details.name) if one.id not in self._in_file)
            holder = next(namesakes, None) and identities.named(contents, details.name)
        if holder and not self._merge:
            error = identities.taken(details)
            raise ConflictError(error.code, f"{error.detail} Change theirs, or use --merge if they are the same.")
        return holder or NewPerson(details, record.id, record.created_at)


def _prepared(gallery: Gallery, in_file: Set[str], record: Record, *, merge: bool) -> _Arrival:
    arrival = _Arrival(record, gallery.store, in_file, merge=merge)
    with suppress(InputError, ConflictError):  # `apply` meets it again
        arrival.study(gallery.snapshot())
    return arrival


def _chosen(wanted: Sequence[str], keys_of: Callable[[str], Sequence[int]]) -> list[int]:
    found = [keys_of(normal_name(text)) for text in wanted]
    if not all(found):
        raise NotFoundError("person_not_found", f"Nobody has the name or external id {wanted[found.index([])]}.")
    return sorted({key for keys in found for key in keys})


def _keys_of(contents: Contents, text: str) -> list[int]:
    listings = Listing(name=text), Listing(external_id=text)
    return [person.key for listing in listings for person in contents.persons.page(listing, None, _ALL)[0]]


def _whole(store: Store, key: int) -> Whole | None:
    with store.read() as contents:
        return (person, contents.samples.of(person)) if (person := contents.persons.with_key(key)) else None


def _older_keys(database: Database, collection: str, wanted: Sequence[str]) -> Sequence[int]:
    if collection != DEFAULT_COLLECTION:
        raise NotFoundError("collection_not_found", "The database is from a release without collections.")
    with database.read_older() as older:
        keys = older.keys_by_name()
    return _chosen(wanted, lambda name: [keys[name]] if name in keys else []) if wanted else list(keys.values())


def _older(database: Database, key: int) -> Whole | None:
    with database.read_older() as older:
        return older.whole(key)
