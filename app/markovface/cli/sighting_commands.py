"""The commands on sightings and their options. Each imports its machinery when it runs, so that --help is instant."""

from datetime import date, datetime, time
from pathlib import Path
from typing import Annotated

import typer

from markovface.cli.console import messages, output
from markovface.cli.options import AsJson, Collection, FalseMatchRate, Fps, Key, MinFace, Url, library
from markovface.cli.tables import print_table, show
from markovface.core.domain import DEFAULT_FPS, DEFAULT_PATIENCE, ListFormat, Select
from markovface.core.limits import MAX_VIDEO_FPS, YEARS

commands = typer.Typer()
groups = typer.Typer(no_args_is_help=True, help="See and name the people whom a scan or a camera has found.")
sightings = typer.Typer(no_args_is_help=True, help="List, correct and erase kept faces.")


def _time(text: str, of_day: time = time.min) -> datetime:
    """A bare date stands for that time of its day. Without an offset, it is this machine's."""
    try:
        is_date = len(text := text.strip()) <= len("2000-01-01")
        found = datetime.combine(date.fromisoformat(text), of_day) if is_date else datetime.fromisoformat(text)
    except ValueError:
        found = None
    if found is None or found.year not in YEARS:
        raise typer.BadParameter("It is like 2026-03-31, or 2026-03-31T17:30.")
    return found.astimezone()


def _end(text: str) -> datetime:
    return _time(text, time.max)


Since = Annotated[datetime | None, typer.Option(parser=_time, metavar="TIME", help="A date, with or without a time.")]
Until = Annotated[datetime | None, typer.Option(parser=_end, metavar="TIME", help="The same. That day is included.")]
Source = Annotated[str | None, typer.Option(help="Only this camera, file or folder.")]
GroupId = Annotated[str | None, typer.Option("--group", help="Only this group.")]
Form = Annotated[ListFormat, typer.Option("--format")]
AsCsv = Annotated[bool, typer.Option("--csv", help="Print CSV instead of a table.")]
SightingId = Annotated[str, typer.Argument(metavar="ID", help="From `find` or `sightings list`.")]


def _form(form: ListFormat, as_json: bool, as_csv: bool) -> ListFormat:
    return ListFormat.JSON if as_json else ListFormat.CSV if as_csv else form


@commands.command()
def scan(
    folders: Annotated[list[Path], typer.Argument(exists=True, help="Folders of photos and videos, or single files.")],
    *,
    fps: Fps = DEFAULT_FPS,
    again: Annotated[bool, typer.Option("--again", help="Also look at the files that have not changed.")] = False,
    min_face: MinFace = None,
    collection: Collection = None,
    url: Url = None,
    key: Key = None,
) -> None:
    """Keep the faces of every photo and video as sightings. Exits with 1 if a file cannot be read."""
    from markovface.cli.scan import Options, run

    with library(url, key, collection) as faces:
        whole = run(faces, folders, Options(fps, min_face, again))
    raise typer.Exit(0 if whole else 1)


@commands.command()
def find(
    wanted: Annotated[str, typer.Argument(metavar="NAME|PHOTO", help="A name, an external id, or a photo's path.")],
    *,
    source: Source = None,
    since: Since = None,
    until: Until = None,
    select: Annotated[Select, typer.Option(help="Which face to take from a photo with several.")] = Select.ONLY,
    form: Form = ListFormat.TABLE,
    as_json: AsJson = False,
    as_csv: AsCsv = False,
    collection: Collection = None,
    url: Url = None,
    key: Key = None,
) -> None:
    """Say where and when somebody was seen."""
    from markovface.cli import archive

    with library(url, key, collection) as faces:
        found = archive.find(faces, wanted, select, since=since, until=until, **archive.source_filter(faces, source))
    archive.print_sightings(found, _form(form, as_json, as_csv))


@commands.command()
def watch(
    camera: Annotated[
        str, typer.Argument(metavar="SOURCE", envvar="MARKOVFACE_CAMERA", help="An RTSP or MJPEG address, or a video.")
    ],
    *,
    keep: Annotated[bool, typer.Option("--keep", help="Keep each visit as a sighting.")] = False,
    source: Annotated[str | None, typer.Option(help="A name for it. By default its address, without secrets.")] = None,
    webhook: Annotated[str | None, typer.Option(metavar="URL", help="Also post each event there.")] = None,
    webhook_secret: Annotated[
        str | None, typer.Option(envvar="MARKOVFACE_WEBHOOK_SECRET", help="Signs those. By default one is made.")
    ] = None,
    fps: Annotated[float, typer.Option(min=1, max=MAX_VIDEO_FPS, help="Frames looked at a second.")] = DEFAULT_FPS,
    patience: Annotated[float, typer.Option(help="Seconds out of sight that end a visit.")] = DEFAULT_PATIENCE,
    min_face: MinFace = None,
    false_match_rate: FalseMatchRate = None,
    collection: Collection = None,
    url: Url = None,
    key: Key = None,
) -> None:
    """Follow a camera, and print who arrives and who leaves as JSON Lines."""
    from markovface.cli.watch import run, webhook_of

    hook = None if webhook is None else webhook_of(webhook, webhook_secret)
    with library(url, key, collection) as faces:
        events = faces.watch(
            camera, fps=fps, patience=patience, keep=keep, source=source, min_face=min_face,
            false_match_rate=false_match_rate,
        )  # fmt: skip
        run(events, hook)


@groups.command("list")
def list_groups(
    *,
    covers: Annotated[Path | None, typer.Option(file_okay=False, help="A folder for each one's best face.")] = None,
    as_json: AsJson = False,
    collection: Collection = None,
    url: Url = None,
    key: Key = None,
) -> None:
    """Show the groups of unnamed sightings, largest first."""
    from markovface.cli.archive import local_time, settle
    from markovface.cli.files import written_whole

    with library(url, key, collection) as faces:
        settle(faces)
        found = faces.groups.list()
        if covers:
            covers.mkdir(mode=0o700, parents=True, exist_ok=True)
            for group in found:
                with written_whole(covers / f"{int(group.id, 16):016x}.jpg") as file:
                    file.write(faces.sightings.image(group.cover))
    if as_json:
        show(found, (), as_json=True)
    else:
        times = ("first_seen", "last_seen")
        print_table(("id", "size", *times), (vars(g) | {t: local_time(vars(g)[t]) for t in times} for g in found))


@groups.command("enroll")
def enroll_group(
    group_id: Annotated[str, typer.Argument(metavar="ID", help="From `groups list`.")],
    name: Annotated[str, typer.Argument(help="Of a new person, or of one to add to.")],
    *,
    external_id: Annotated[str | None, typer.Option(help="Your own id of the person.")] = None,
    force: Annotated[bool, typer.Option("--force", help="Accept faces that do not pass as that person.")] = False,
    collection: Collection = None,
    url: Url = None,
    key: Key = None,
) -> None:
    """Name a group, and enroll its best faces."""
    with library(url, key, collection) as faces:
        reply = faces.groups.enroll(group_id, name, external_id=external_id, force=force)
    output.print(f"Enrolled {reply.person.name}. Samples: {reply.person.samples}.")
    for warning in reply.warnings:
        messages.print(f"Warning: {warning.detail}")


@sightings.command("list")
def list_sightings(
    *,
    source: Source = None,
    group_id: GroupId = None,
    since: Since = None,
    until: Until = None,
    named: Annotated[bool | None, typer.Option("--named/--unnamed", help="By default both.")] = None,
    form: Form = ListFormat.TABLE,
    as_json: AsJson = False,
    as_csv: AsCsv = False,
    collection: Collection = None,
    url: Url = None,
    key: Key = None,
) -> None:
    """Show who was seen, oldest first."""
    from markovface.cli.archive import print_sightings, settle, source_filter

    with library(url, key, collection) as faces:
        settle(faces)
        found = faces.sightings.list(
            group_id=group_id, since=since, until=until, named=named, **source_filter(faces, source)
        )
    print_sightings(found, _form(form, as_json, as_csv))


@sightings.command("correct")
def correct_sighting(
    sighting_id: SightingId,
    name: Annotated[str | None, typer.Argument(help="Who it is. Without one: not whom it is taken for.")] = None,
    collection: Collection = None,
    url: Url = None,
    key: Key = None,
) -> None:
    """Say who a sighting is, or who it is not."""
    from markovface.cli.archive import persons_called, print_sightings

    with library(url, key, collection) as faces:
        persons = [] if name is None else persons_called(faces, name)
        if len(persons) > 1:
            raise typer.BadParameter("Several persons have this name. Give an external id.", param_hint="NAME")
        print_sightings([faces.sightings.correct(sighting_id, persons[0].id if persons else None)], ListFormat.TABLE)


@sightings.command("erase")
def erase_sightings(
    ids: Annotated[list[str] | None, typer.Argument(metavar="[ID]...", help="Or give filters.")] = None,
    *,
    source: Source = None,
    group_id: GroupId = None,
    since: Since = None,
    until: Until = None,
    collection: Collection = None,
    url: Url = None,
    key: Key = None,
) -> None:
    """Erase some sightings, or all that fit the filters."""
    from markovface.cli.archive import source_filter

    if bool(ids) == any(one is not None for one in (source, group_id, since, until)):
        raise typer.BadParameter("Give either ids or filters.")
    with library(url, key, collection) as faces:
        if ids:
            count, complete = len(ids), [faces.sightings.erase(one) for one in ids][-1]
        else:
            wanted = source_filter(faces, source)
            wanted.update(group_id=group_id, since=since, until=until)
            count, complete = faces.sightings.count(**wanted), faces.sightings.erase_all(**wanted)
    output.print(f"Sightings erased: {count}.")
    if not complete:
        messages.print("Their last bytes leave the disk in the background, while a service runs on this database.")
