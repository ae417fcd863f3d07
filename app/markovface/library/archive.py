"""The library's sightings and groups."""

import builtins
import time
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from datetime import datetime
from itertools import islice
from typing import Any, Literal

from markovface.api.schemas import sightings as schemas
from markovface.api.schemas.persons import EnrollReply
from markovface.api.schemas.sightings import FindReply, Group, Sighting
from markovface.core.domain import Metadata, Select
from markovface.core.names import clean_external_id, clean_metadata, clean_name, clean_source
from markovface.library import inputs
from markovface.library.arguments import BoxLike, SelectLike, all_pages, box_text, plain_id, selection, valid, zoned
from markovface.library.backend import ArchiveBackend
from markovface.library.inputs import Photo

_STAMPS_A_REQUEST = 100  # so that the longest sources fit a request
_POLL_SECONDS = 0.1


@dataclass(frozen=True)
class Sightings:
    """`MarkovFace.sightings`: the faces that `keep=True` has kept. A time without a zone is this machine's."""

    _backend: Callable[[], ArchiveBackend]

    def list(
        self, *, person_id: str | None = None, group_id: str | None = None, source: str | None = None,
        since: datetime | None = None, until: datetime | None = None, named: bool | None = None,
        source_prefix: str | None = None, sort: Literal["oldest", "newest"] = "oldest",
    ) -> list[Sighting]:  # fmt: skip
        """All that fit, in the order of their times."""
        wanted = _filter(source, source_prefix, since, until, person_id=person_id, group_id=group_id)
        return all_pages(self._backend().list_sightings, schemas.SightingPageOptions, named=named, sort=sort, **wanted)

    def count(self, **filters: Any) -> int:
        """It takes the filters of `list`."""
        places = (filters.pop(name, None) for name in ("source", "source_prefix", "since", "until"))
        options = valid(schemas.SightingPageOptions, limit=1, **_filter(*places), **filters)
        return self._backend().list_sightings(options).total

    def get(self, sighting_id: str) -> Sighting:
        return self._backend().get_sighting(plain_id(sighting_id))

    def image(self, sighting_id: str) -> bytes:
        """The crop of the face, as a JPEG."""
        return self._backend().sighting_image(plain_id(sighting_id))

    def search(
        self, photo: Photo, *, box: BoxLike | None = None, select: SelectLike = Select.ONLY, limit: int = 100,
        source: str | None = None, since: datetime | None = None, until: datetime | None = None,
        min_face: int | None = None, false_match_rate: float | None = None, source_prefix: str | None = None,
    ) -> FindReply:  # fmt: skip
        """Where else the photo's face was seen, surest first."""
        wanted = _filter(source, source_prefix, since, until)
        options = valid(
            schemas.FindOptions, limit=limit, min_face=min_face, false_match_rate=false_match_rate, **wanted
        )
        return self._backend().search_sightings(inputs.photo(photo), box_text(box), selection(select), options)

    def correct(self, sighting_id: str, person_id: str | None) -> Sighting:
        """Says who it is. None says that it is not the person of its name or, without one, of its group."""
        body = schemas.SightingChange(person_id=None if person_id is None else plain_id(person_id))
        return self._backend().correct_sighting(plain_id(sighting_id), body)

    def erase(self, sighting_id: str) -> bool:
        """Returns what `MarkovFace.erase` does."""
        return self._backend().erase_sighting(plain_id(sighting_id))

    def erase_all(
        self, *, person_id: str | None = None, group_id: str | None = None, source: str | None = None,
        since: datetime | None = None, until: datetime | None = None, named: bool | None = None,
        source_prefix: str | None = None,
    ) -> bool:  # fmt: skip
        """The same for all that fit. It needs a filter."""
        wanted = _filter(source, source_prefix, since, until, person_id=person_id, group_id=group_id)
        return self._backend().erase_sightings(valid(schemas.SightingFilter, named=named, **wanted))

    def known(self, stamps: Mapping[str, str]) -> builtins.list[str]:
        """Given files' stamps by their sources: the sources that have been kept with the same stamp."""
        pairs, found = ((clean_source(source), stamp) for source, stamp in stamps.items()), []
        while some := dict(islice(pairs, _STAMPS_A_REQUEST)):
            found += self._backend().known_sources(valid(schemas.Stamps, stamps=some)).sources
        return found

    def wait(self, seconds: float | None = None) -> int:
        """Until every name and group is up to date, or for so long at most. Returns how many are still pending."""
        started = time.monotonic()
        nothing = schemas.SightingPageOptions(person_id=plain_id(""))  # the cheapest page that there is
        while pending := self._backend().list_sightings(nothing).pending:
            if seconds is not None and time.monotonic() - started >= seconds:
                break
            time.sleep(_POLL_SECONDS)
        return pending


@dataclass(frozen=True)
class Groups:
    """`MarkovFace.groups`: unnamed sightings that are one person."""

    _backend: Callable[[], ArchiveBackend]

    def list(self) -> list[Group]:
        """Largest first."""
        return all_pages(self._backend().list_groups, schemas.GroupPageOptions)

    def get(self, group_id: str) -> Group:
        return self._backend().get_group(plain_id(group_id))

    def merge(self, group_id: str, other_id: str) -> Group:
        """Says that the two are one person."""
        return self._backend().merge_groups(plain_id(group_id), schemas.GroupMerge(group_id=plain_id(other_id)))

    def enroll(
        self, group_id: str, name: str | None = None, *, person_id: str | None = None, external_id: str | None = None,
        metadata: Metadata | None = None, force: bool = False,
    ) -> EnrollReply:  # fmt: skip
        """As `MarkovFace.enroll` does, with its best and most varied faces. All its sightings get the name."""
        body = schemas.GroupName(
            name=None if name is None else clean_name(name),
            person_id=None if person_id is None else plain_id(person_id),
            external_id=None if external_id is None else clean_external_id(external_id),
            metadata=None if metadata is None else clean_metadata(metadata),
            force=bool(force),
        )
        return self._backend().enroll_group(plain_id(group_id), body)


def _filter(
    source: str | None, prefix: str | None, since: datetime | None, until: datetime | None, **ids: str | None
) -> dict[str, Any]:
    plain = {name: None if text is None else plain_id(text) for name, text in ids.items()}
    sources = {"source": source and clean_source(source), "source_prefix": prefix and clean_source(prefix)}
    return plain | sources | {"since": zoned(since), "until": zoned(until)}
