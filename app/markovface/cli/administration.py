"""`markovface collections` and `markovface keys`."""

from datetime import UTC, datetime, timedelta
from typing import Annotated, Any

import typer

from markovface.cli.console import messages, output
from markovface.cli.options import AsJson, FalseMatchRate, Key, MinFace, Url, library
from markovface.cli.tables import show
from markovface.core.domain import KeyRole
from markovface.core.limits import MAX_KEEP_DAYS
from markovface.core.names import displayed

collections = typer.Typer(no_args_is_help=True, help="Keep separate lists of persons.")
keys = typer.Typer(no_args_is_help=True, help="Make, list and revoke API keys.")
_COLUMNS = ("name", "persons", "sightings", "false_match_rate", "min_face", "keep_days")
KeepDays = Annotated[
    int | None, typer.Option(min=0, max=MAX_KEEP_DAYS, help="Erase sightings after so many days; 0 for never.")
]
Yes = Annotated[bool, typer.Option("--yes", help="Do not ask first.")]
Name = Annotated[str, typer.Argument(help="The collection's.")]


@collections.command("create")
def create_collection(
    name: Name,
    false_match_rate: FalseMatchRate = None,
    min_face: MinFace = None,
    keep_days: KeepDays = None,
    url: Url = None,
    key: Key = None,
) -> None:
    """Make an empty collection."""
    with library(url, key) as faces:
        made = faces.collections.create(
            name, false_match_rate=false_match_rate, min_face=min_face, keep_days=keep_days or None
        )
    output.print(f"Made the collection {made.name}.")


@collections.command("update")
def update_collection(
    name: Name, false_match_rate: FalseMatchRate = None, min_face: MinFace = None, keep_days: KeepDays = None,
    yes: Yes = False, url: Url = None, key: Key = None,
) -> None:  # fmt: skip
    """Change the settings that are given."""
    given: dict[str, Any] = {"false_match_rate": false_match_rate, "min_face": min_face, "keep_days": keep_days}
    with library(url, key) as faces:
        until = datetime.now(UTC) - timedelta(days=keep_days or 0)
        if keep_days and not yes and (count := faces.within(name).sightings.count(until=until)):
            typer.confirm(f"Erase the {count} sightings that are older than that?", abort=True, err=True)
        changes = {setting: value or None for setting, value in given.items() if value is not None}
        show([faces.collections.update(name, **changes)], _COLUMNS, as_json=False)


@collections.command("list")
def list_collections(as_json: AsJson = False, url: Url = None, key: Key = None) -> None:
    """Show each one's settings and size."""
    with library(url, key) as faces:
        show(faces.collections.list(), _COLUMNS, as_json=as_json)


@collections.command("erase")
def erase_collection(
    name: Name,
    yes: Yes = False,
    url: Url = None,
    key: Key = None,
) -> None:
    """Erase a collection with its persons, its sightings and its keys."""
    with library(url, key) as faces:
        found = faces.collections.get(name)
        if not yes:
            typer.confirm(
                f"Erase {displayed(found.name)}, with its {found.persons} persons and {found.sightings} sightings?",
                abort=True,
                err=True,
            )
        complete = faces.collections.erase(name)
    output.print(f"Erased the collection {found.name}.")
    if not complete:
        messages.print("Its last bytes leave the disk in the background, while a service runs on this database.")


@keys.command("create")
def create_key(
    role: Annotated[KeyRole, typer.Option(help="What it may do.")],
    collection: Annotated[str | None, typer.Option(help="The only one that it reaches. By default all.")] = None,
    label: Annotated[str | None, typer.Option(help="What it is for.")] = None,
    url: Url = None,
    key: Key = None,
) -> None:
    """Print a new key. From the first one on, every request to the service needs a key."""
    with library(url, key) as faces:
        made = faces.keys.create(role, collection=collection, label=label)
    print(made.key)
    messages.print(f"Keep it now: it cannot be shown again. Its id is {made.id}.")


@keys.command("list")
def list_keys(as_json: AsJson = False, url: Url = None, key: Key = None) -> None:
    """Show the stored keys, without their secrets."""
    with library(url, key) as faces:
        show(faces.keys.list(), ("id", "role", "collection", "label"), as_json=as_json)


@keys.command("revoke")
def revoke_key(
    key_id: Annotated[str, typer.Argument(metavar="ID", help="From `keys list`.")], url: Url = None, key: Key = None
) -> None:
    """Stop a key, on every replica at once."""
    with library(url, key) as faces:
        faces.keys.revoke(key_id)
    output.print("The key is revoked.")
