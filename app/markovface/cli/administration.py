"""`markovface collections` and `markovface keys`."""

import json
from collections.abc import Sequence
from typing import TYPE_CHECKING, Annotated

import typer
from rich.table import Column, Table

from markovface.cli.console import messages, output
from markovface.cli.options import AsJson, FalseMatchRate, Key, MinFace, Url, library
from markovface.core.domain import KeyRole

if TYPE_CHECKING:
    from pydantic import BaseModel

collections = typer.Typer(no_args_is_help=True, help="Keep separate lists of persons.")
keys = typer.Typer(no_args_is_help=True, help="Make, list and revoke API keys.")
Name = Annotated[str, typer.Argument(help="The collection's.")]


@collections.command("create")
def create_collection(
    name: Name, false_match_rate: FalseMatchRate = None, min_face: MinFace = None, url: Url = None, key: Key = None
) -> None:
    """Make an empty collection."""
    with library(url, key) as faces:
        made = faces.collections.create(name, false_match_rate=false_match_rate, min_face=min_face)
    output.print(f"Made the collection {made.name}.")


@collections.command("list")
def list_collections(as_json: AsJson = False, url: Url = None, key: Key = None) -> None:
    """Show each one's settings and size."""
    with library(url, key) as faces:
        _show(faces.collections.list(), ("name", "persons", "false_match_rate", "min_face"), as_json=as_json)


@collections.command("erase")
def erase_collection(
    name: Name,
    yes: Annotated[bool, typer.Option("--yes", help="Do not ask first.")] = False,
    url: Url = None,
    key: Key = None,
) -> None:
    """Erase a collection with its persons and its keys."""
    with library(url, key) as faces:
        found = faces.collections.get(name)
        if not yes:
            typer.confirm(f"Erase {found.name}, with its {found.persons} persons?", abort=True, err=True)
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
        _show(faces.keys.list(), ("id", "role", "collection", "label"), as_json=as_json)


@keys.command("revoke")
def revoke_key(
    key_id: Annotated[str, typer.Argument(metavar="ID", help="From `keys list`.")], url: Url = None, key: Key = None
) -> None:
    """Stop a key, on every replica at once."""
    with library(url, key) as faces:
        faces.keys.revoke(key_id)
    output.print("The key is revoked.")


def _show(items: Sequence["BaseModel"], fields: Sequence[str], *, as_json: bool) -> None:
    rows = [item.model_dump(mode="json") for item in items]
    if as_json:
        print(json.dumps(rows))
        return
    table = Table(*(Column(f.replace("_", " ").capitalize(), overflow="fold", no_wrap=f == "id") for f in fields))
    for row in rows:
        table.add_row(*("" if row[field] is None else str(row[field]) for field in fields))
    output.print(table)
