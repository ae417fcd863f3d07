"""From a program's arguments to the parts of a request, with the errors that a server would give."""

import re
from collections.abc import Callable, Iterable, Sequence
from datetime import datetime
from pathlib import PureWindowsPath
from typing import Any, Literal, Protocol, TypeVar

from pydantic import BaseModel, ValidationError

from markovface.api.schemas.faces import Box
from markovface.core.domain import Select, Upload
from markovface.core.errors import InputError, invalid_request
from markovface.core.names import clean_source
from markovface.library import inputs
from markovface.library.inputs import Landmarks

M = TypeVar("M", bound=BaseModel)
T = TypeVar("T")
BoxLike = Box | Iterable[float]
SelectLike = Select | Literal["only", "largest", "central"]
UNCHANGED: Any = ...  # the default of an argument for which None means something
_PAGE_SIZE = 1000
_ID = re.compile(r"[A-Za-z0-9_-]{1,64}")


class _Selection(BaseModel):
    select: Select


class Page(Protocol[T]):
    """Of any list."""

    items: list[T]
    next_cursor: str | None


def all_pages(fetch: Callable[[M], Page[T]], kind: type[M], **options: Any) -> list[T]:
    found, cursor = list[T](), ""
    while True:
        page = fetch(valid(kind, limit=_PAGE_SIZE, cursor=cursor, **options))
        found += page.items
        if not (cursor := page.next_cursor or ""):
            return found


def given(**values: Any) -> dict[str, Any]:
    return {name: value for name, value in values.items() if value is not UNCHANGED}


def valid(kind: type[M], **values: Any) -> M:
    try:
        return kind(**values)
    except ValidationError as error:
        raise invalid_request(error.errors()) from None


def plain_id(text: str) -> str:
    """Text that cannot be an id becomes an id that nobody has. In a URL, "", ".." or "a/b" would name another route."""
    return text if _ID.fullmatch(text) else "-"


def selection(select: SelectLike) -> Select:
    return valid(_Selection, select=select).select


def zoned(time: datetime | None) -> datetime | None:
    """A time without a zone is this machine's, as everywhere in Python."""
    return time.astimezone() if isinstance(time, datetime) and time.tzinfo is None else time


def keep_options(keep: bool, source: str | None, seen_at: datetime | None, stamp: str | None) -> dict[str, Any]:
    return {"keep": keep, "source": source and clean_source(source), "seen_at": zoned(seen_at), "stamp": stamp}


def is_one_photo(photos: object) -> bool:
    return inputs.is_one_file(photos) or not isinstance(photos, Iterable) or getattr(photos, "ndim", 4) < 4


def box_text(box: BoxLike | None) -> str | None:
    return None if box is None else ",".join(map(str, vars(box).values() if isinstance(box, Box) else box))


def label_file(landmarks: "Landmarks | None") -> Upload | None:
    return None if landmarks is None else inputs.landmarks(landmarks)


def label_files(images: list[Upload], landmarks: "Sequence[Landmarks | None]") -> list[Upload]:
    """Points take the stem of the photo at their place. If another photo has that stem too, it is renamed."""
    stems = [PureWindowsPath(image.filename).stem for image in images]
    files = []
    for place, source in enumerate(landmarks):
        if source is None:
            continue
        if not inputs.has_name(source):
            if place >= len(images):
                raise InputError("bad_landmarks", "`landmarks` has more items than there are photos.")
            if sum(stem.casefold() == stems[place].casefold() for stem in stems) > 1:
                stems[place] += f"-{place + 1}"
                suffix = PureWindowsPath(images[place].filename).suffix
                images[place] = Upload(stems[place] + suffix, images[place].data)
        files.append(inputs.landmarks(source, stems[place] if place < len(stems) else "landmarks"))
    return files
