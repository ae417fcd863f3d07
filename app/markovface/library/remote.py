"""A server, as the library's backend."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any, BinaryIO
from urllib.parse import quote

from pydantic import BaseModel

from markovface.api.schemas import collections, faces, keys, persons, sightings
from markovface.api.schemas.common import Paging
from markovface.api.schemas.info import Info
from markovface.api.schemas.videos import Event, VideoOptions
from markovface.core.domain import Select, Upload
from markovface.library.server import Server


@dataclass(frozen=True)
class _Within:
    server: Server
    collection: str | None  # None is the key's own, or else the default

    def _query(self, options: BaseModel | None = None) -> dict[str, Any]:
        return _params(options) | ({} if self.collection is None else {"collection": self.collection})


class Remote(_Within):
    """Sends each operation to its route. Threads may share one."""

    def info(self) -> Info:
        return self.server.ask(Info, "GET", "info", params=self._query())

    def enroll(
        self,
        images: Sequence[Upload],
        landmarks: Sequence[Upload],
        form: persons.EnrollFields,
        options: faces.SeekOptions,
    ) -> persons.EnrollReply:
        parts = _form(images=images, landmarks=landmarks, **vars(form))
        return self.server.ask(persons.EnrollReply, "POST", "enroll", params=self._query(options), **parts)

    def recognize(
        self, image: Upload, box: str | None, landmarks: Upload | None, options: faces.SearchOptions
    ) -> faces.RecognizeReply:
        form = _form(image=image, box=box, landmarks=landmarks)
        return self.server.ask(faces.RecognizeReply, "POST", "recognize", params=self._query(options), **form)

    def detect(
        self, image: Upload, box: str | None, landmarks: Upload | None, options: faces.DetectOptions
    ) -> faces.DetectReply:
        form = _form(image=image, box=box, landmarks=landmarks)
        return self.server.ask(faces.DetectReply, "POST", "detect", params=self._query(options), **form)

    def verify(
        self, image: Upload, box: str | None, person_id: str | None, reference: Upload | None, select: Select,
        options: faces.MatchOptions,
    ) -> faces.VerifyReply:  # fmt: skip
        form = _form(image=image, box=box, person_id=person_id, reference=reference, select=select.value)
        return self.server.ask(faces.VerifyReply, "POST", "verify", params=self._query(options), **form)

    def index(self, video: BinaryIO, filename: str, options: VideoOptions) -> Iterator[Event]:
        files = {"video": (filename, video)}
        return self.server.events("videos/index", filename, params=self._query(options), files=files)

    def create_person(self, body: persons.NewPerson) -> persons.Person:
        return self.server.ask(persons.Person, "POST", "persons", params=self._query(), json=_json(body))

    def list_persons(self, options: persons.PageOptions) -> persons.PersonPage:
        return self.server.ask(persons.PersonPage, "GET", "persons", params=self._query(options))

    def get_person(self, person_id: str) -> persons.PersonDetail:
        return self.server.ask(persons.PersonDetail, "GET", _path(person_id), params=self._query())

    def update_person(self, person_id: str, body: persons.PersonChange) -> persons.Person:
        return self.server.ask(persons.Person, "PATCH", _path(person_id), params=self._query(), json=_json(body))

    def merge_persons(self, person_id: str, body: persons.Merge) -> persons.Person:
        route = f"{_path(person_id)}/merge"
        return self.server.ask(persons.Person, "POST", route, params=self._query(), json=_json(body))

    def erase_person(self, person_id: str) -> bool:
        return self.server.erase(_path(person_id), params=self._query())

    def get_sample(self, person_id: str, sample_id: str) -> persons.SampleDetail:
        return self.server.ask(persons.SampleDetail, "GET", _path(person_id, sample_id), params=self._query())

    def correct_sample(self, person_id: str, sample_id: str, body: persons.Correction) -> persons.SampleDetail:
        route = _path(person_id, sample_id)
        return self.server.ask(persons.SampleDetail, "PATCH", route, params=self._query(), json=_json(body))

    def erase_sample(self, person_id: str, sample_id: str) -> bool:
        return self.server.erase(_path(person_id, sample_id), params=self._query())


class RemoteArchive(_Within):
    """The same for sightings and groups."""

    def list_sightings(self, options: sightings.SightingPageOptions) -> sightings.SightingPage:
        return self.server.ask(sightings.SightingPage, "GET", "sightings", params=self._query(options))

    def get_sighting(self, sighting_id: str) -> sightings.Sighting:
        return self.server.ask(sightings.Sighting, "GET", f"sightings/{sighting_id}", params=self._query())

    def sighting_image(self, sighting_id: str) -> bytes:
        return self.server.fetch(f"sightings/{sighting_id}/image", params=self._query())

    def correct_sighting(self, sighting_id: str, body: sightings.SightingChange) -> sightings.Sighting:
        route = f"sightings/{sighting_id}"
        return self.server.ask(sightings.Sighting, "PATCH", route, params=self._query(), json=_json(body))

    def erase_sighting(self, sighting_id: str) -> bool:
        return self.server.erase(f"sightings/{sighting_id}", params=self._query())

    def erase_sightings(self, options: sightings.SightingFilter) -> bool:
        return self.server.erase("sightings", params=self._query(options))

    def search_sightings(
        self, image: Upload, box: str | None, select: Select, options: sightings.FindOptions
    ) -> sightings.FindReply:
        form = _form(image=image, box=box, select=select.value)
        return self.server.ask(sightings.FindReply, "POST", "sightings/search", params=self._query(options), **form)

    def known_sources(self, body: sightings.Stamps) -> sightings.KnownSources:
        route = "sightings/known"
        return self.server.ask(sightings.KnownSources, "POST", route, params=self._query(), json=_json(body))

    def list_groups(self, options: sightings.GroupPageOptions) -> sightings.GroupPage:
        return self.server.ask(sightings.GroupPage, "GET", "groups", params=self._query(options))

    def get_group(self, group_id: str) -> sightings.Group:
        return self.server.ask(sightings.Group, "GET", f"groups/{group_id}", params=self._query())

    def merge_groups(self, group_id: str, body: sightings.GroupMerge) -> sightings.Group:
        route = f"groups/{group_id}/merge"
        return self.server.ask(sightings.Group, "POST", route, params=self._query(), json=_json(body))

    def enroll_group(self, group_id: str, body: sightings.GroupName) -> persons.EnrollReply:
        route = f"groups/{group_id}/enroll"
        return self.server.ask(persons.EnrollReply, "POST", route, params=self._query(), json=_json(body))


@dataclass(frozen=True)
class RemoteAdministration:
    """The same for collections and keys."""

    server: Server

    def create_collection(self, body: collections.NewCollection) -> collections.Collection:
        return self.server.ask(collections.Collection, "POST", "collections", json=_json(body))

    def list_collections(self, options: Paging) -> collections.CollectionPage:
        return self.server.ask(collections.CollectionPage, "GET", "collections", params=_params(options))

    def get_collection(self, name: str) -> collections.Collection:
        return self.server.ask(collections.Collection, "GET", f"collections/{quote(name)}")

    def update_collection(self, name: str, body: collections.CollectionChange) -> collections.Collection:
        return self.server.ask(collections.Collection, "PATCH", f"collections/{quote(name)}", json=_json(body))

    def erase_collection(self, name: str) -> bool:
        return self.server.erase(f"collections/{quote(name)}")

    def create_key(self, body: keys.NewKey) -> keys.IssuedKey:
        return self.server.ask(keys.IssuedKey, "POST", "keys", json=_json(body))

    def list_keys(self, options: Paging) -> keys.KeyPage:
        return self.server.ask(keys.KeyPage, "GET", "keys", params=_params(options))

    def revoke_key(self, key_id: str) -> None:
        self.server.erase(f"keys/{key_id}")


def _form(**parts: Upload | Sequence[Upload] | str | bool | None) -> dict[str, Any]:
    """For httpx. Parts that are None are left out."""
    data, files = {}, []
    for name, value in parts.items():
        if isinstance(value, str | bool):
            data[name] = value if isinstance(value, bool) else str(value)
        elif value is not None:
            files += [
                (name, (upload.filename, upload.data)) for upload in ([value] if isinstance(value, Upload) else value)
            ]
    return {"data": data, "files": files}


def _params(options: BaseModel | None) -> dict[str, Any]:
    return options.model_dump(mode="json", exclude_defaults=True) if options else {}


def _json(body: BaseModel) -> dict[str, Any]:
    return body.model_dump(mode="json", exclude_unset=True)


def _path(person_id: str, sample_id: str | None = None) -> str:
    """`MarkovFace` only passes on ids that are one plain segment of a path."""
    return f"persons/{person_id}" + ("" if sample_id is None else f"/samples/{sample_id}")
