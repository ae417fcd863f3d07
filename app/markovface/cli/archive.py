"""`markovface find`, and what the commands on sightings share."""

import os
import sys
from collections.abc import Sequence
from datetime import datetime
from pathlib import Path
from typing import Any

from markovface.api.schemas.persons import Person
from markovface.api.schemas.sightings import Sighting
from markovface.cli.console import messages
from markovface.cli.tables import csv_text, print_table, show
from markovface.core.domain import ListFormat, Select
from markovface.core.errors import NotFoundError
from markovface.core.limits import MAX_FOUND
from markovface.core.names import folded, printable_source
from markovface.library.client import MarkovFace

_SECONDS_A_REPORT = 5
_MOST_FRUITLESS_REPORTS = 12  # a busy camera may never let the count reach zero
_CSV = ("id", "seen_at", "source", "start", "end", "name", "person_id", "external_id", "confidence", "group_id")


def settle(faces: MarkovFace) -> None:
    """Waits until names and groups are up to date, for as long as that gets nearer."""
    least, fruitless = sys.maxsize, 0
    while fruitless < _MOST_FRUITLESS_REPORTS and (pending := faces.sightings.wait(_SECONDS_A_REPORT)):
        messages.print(f"Sightings that are not up to date yet: {pending}")
        least, fruitless = min(least, pending), 0 if pending < least else fruitless + 1


def persons_called(faces: MarkovFace, text: str) -> list[Person]:
    """By their whole name in any case, their external id or their id."""
    if text.strip():
        alike = [one for one in faces.persons(search=text) if folded(one.name) == folded(text.strip())]
        if found := faces.persons(name=text) or faces.persons(external_id=text) or alike:
            return found
    try:
        return [Person.model_validate(dict(one := faces.person(text)) | {"samples": len(one.samples)})]
    except NotFoundError:
        names = ", ".join(one.name for one in faces.persons(search=text)[:5]) if text.strip() else ""
        detail = f"There is no person, and no photo, called {printable_source(text)}."
        raise NotFoundError("person_not_found", detail + (f" Similar names: {names}." if names else "")) from None


def source_filter(faces: MarkovFace, text: str | None) -> dict[str, Any]:
    """A source as it stands; or else the path of a file or a folder as `scan` stores it, which need not exist."""
    if not text or faces.sightings.count(source=text):
        return {"source": text}
    path = printable_source(Path(text).resolve())
    return {"source": path} if faces.sightings.count(source=path) else {"source_prefix": path.rstrip(os.sep) + os.sep}


def find(faces: MarkovFace, wanted: str, select: Select, **where: Any) -> Sequence[Sighting]:
    """In the order of their times. `where` are the filters of `Sightings.search`."""
    settle(faces)
    found: Sequence[Sighting]
    if _is_file(wanted):
        found = faces.sightings.search(wanted, select=select, limit=MAX_FOUND, **where).items
        if len(found) == MAX_FOUND:
            messages.print(f"These are the {MAX_FOUND} surest. For more, narrow the search or enroll the person.")
    else:
        found = [s for one in persons_called(faces, wanted) for s in faces.sightings.list(person_id=one.id, **where)]
    return sorted(found, key=lambda one: one.seen_at)


def print_sightings(found: Sequence[Sighting], form: ListFormat) -> None:
    if form is ListFormat.JSON:
        show(found, (), as_json=True)
    elif form is ListFormat.CSV:
        rows = (one.model_dump(mode="json") | (vars(one.match) if one.match else {}) for one in found)
        sys.stdout.buffer.write(csv_text([_CSV, *([row.get(name) for name in _CSV] for row in rows)]).encode())
    elif found:
        print_table(("when", "source", "seconds", "name", "id"), map(_row, found))
    else:
        messages.print("No sighting was found.")


def local_time(time: datetime) -> str:
    return f"{time.astimezone():%Y-%m-%d %H:%M:%S}"


def _row(one: Sighting) -> dict[str, Any]:
    seconds = None if one.start is None else f"{one.start:.1f}–{one.end:.1f}"
    name = one.match.name if one.match else None
    return {"when": local_time(one.seen_at), "source": one.source, "seconds": seconds, "name": name, "id": one.id}


def _is_file(text: str) -> bool:
    try:
        return Path(text).is_file()
    except OSError:  # a name that is too long for one
        return False
