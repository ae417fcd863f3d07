"""The commands and their options. Each imports its machinery when it runs, so that --help is instant."""

import atexit
import gc
import logging.config
import sys
from contextlib import nullcontext
from importlib.util import find_spec
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from markovface.cli import administration, sighting_commands
from markovface.cli.console import messages, output, progress
from markovface.cli.options import Collection, FalseMatchRate, Fps, Key, MinFace, Url, library
from markovface.core.domain import DEFAULT_COLLECTION, DEFAULT_FPS, FeatureKind, IndexFormat, Select
from markovface.core.errors import InputError, MarkovFaceError, SetupError
from markovface.core.limits import MAX_CANDIDATES
from markovface.core.logs import log_config

if TYPE_CHECKING:
    from markovface.core.settings import Settings

cli = typer.Typer(no_args_is_help=True, add_completion=False, pretty_exceptions_enable=False)

cli.add_typer(sighting_commands.commands)
cli.add_typer(sighting_commands.groups, name="groups")
cli.add_typer(sighting_commands.sightings, name="sightings")
cli.add_typer(administration.collections, name="collections")
cli.add_typer(administration.keys, name="keys")


def _settings() -> "Settings":
    from markovface.core.settings import load_settings

    return load_settings()


def _require_research() -> None:
    if not all(map(find_spec, ("jinja2", "matplotlib", "sklearn"))):
        detail = 'This command needs the extra `research`. In a checkout of markovface, run: pip install ".[research]"'
        raise SetupError("missing_extra", detail)


def _show_version(asked: bool) -> None:
    if asked:
        from markovface.core.resources import release

        output.print(f"markovface {release()}")
        raise typer.Exit


@cli.callback()
def _options(
    _version: Annotated[bool, typer.Option("--version", callback=_show_version, help="Show the version.")] = False,
) -> None:
    """Self-hosted face recognition. Settings come from MARKOVFACE_* environment variables."""


@cli.command()
def serve(
    host: Annotated[str, typer.Option(help="Any address but loopback needs a key.")] = "127.0.0.1",
    port: Annotated[int, typer.Option(min=0, max=65535)] = 8000,
    workers: Annotated[int | None, typer.Option(min=1, help="Processes. By default one a core, up to four.")] = None,
) -> None:
    """Run the REST API and the web console."""
    from markovface.cli.serve import run

    run(_settings(), host, port, workers)


@cli.command()
def enroll(
    folder: Annotated[
        Path | None,
        typer.Argument(
            exists=True, file_okay=False, help="With a subfolder for each person, or with a sheet's photos."
        ),
    ] = None,
    *,
    sheet: Annotated[
        Path | None,
        typer.Option(exists=True, dir_okay=False, help="CSV or .xlsx: an id, a name and photos in each row."),
    ] = None,
    id_column: Annotated[str | None, typer.Option(help="The sheet's heading for the ids.")] = None,
    name_column: Annotated[str | None, typer.Option(help="The same for the names.")] = None,
    photo_column: Annotated[list[str] | None, typer.Option(help="The same for the photos. May be repeated.")] = None,
    select: Annotated[Select, typer.Option(help="Which face to take from a photo with several.")] = Select.ONLY,
    force: Annotated[bool, typer.Option("--force", help="Accept photos that do not pass as the person.")] = False,
    min_face: MinFace = None,
    collection: Collection = None,
    url: Url = None,
    key: Key = None,
) -> None:
    """Enroll each subfolder's photos under its name, or each row of a sheet. Exits with 1 if any photo is refused."""
    from markovface.cli.enroll import Options, from_folder, run
    from markovface.cli.staff_list import Headings, read_staff_list

    headings = Headings(id_column, name_column, photo_column or ())
    if sheet:
        listed = read_staff_list(sheet, folder := folder or sheet.parent, headings)
    elif folder and headings == Headings():
        listed = from_folder(folder)
    else:
        raise typer.BadParameter("Give a folder, or --sheet. Only a sheet has columns.")
    with library(url, key, collection) as faces:
        whole = run(faces, listed, Options(folder, select, min_face, force))
    raise typer.Exit(0 if whole else 1)


@cli.command()
def recognize(
    files: Annotated[list[Path], typer.Argument(help="Photos, or folders of them.")],
    *,
    as_json: Annotated[bool, typer.Option("--json", help="Print the API's replies instead of a table.")] = False,
    annotate: Annotated[Path | None, typer.Option(file_okay=False, help="A folder for annotated copies.")] = None,
    top_k: Annotated[int, typer.Option(min=1, max=MAX_CANDIDATES, help="Candidates for each face in JSON.")] = 5,
    min_face: MinFace = None,
    false_match_rate: FalseMatchRate = None,
    collection: Collection = None,
    url: Url = None,
    key: Key = None,
) -> None:
    """Say who is in photos. Exits with 1 if a file cannot be read."""
    from markovface.cli.recognize import Options, run

    with library(url, key, collection) as faces:
        whole = run(faces, files, Options(top_k, min_face, false_match_rate, annotate), as_json=as_json)
    raise typer.Exit(0 if whole else 1)


@cli.command()
def index(
    videos: Annotated[
        list[Path], typer.Argument(exists=True, dir_okay=False, help="MP4, MKV, AVI, MPEG and the like.")
    ],
    *,
    form: Annotated[IndexFormat | None, typer.Option("--format", help="By default as --output ends, or json.")] = None,
    target: Annotated[Path | None, typer.Option("--output", dir_okay=False, help="Instead of standard output.")] = None,
    fps: Fps = DEFAULT_FPS,
    min_face: MinFace = None,
    false_match_rate: FalseMatchRate = None,
    collection: Collection = None,
    url: Url = None,
    key: Key = None,
) -> None:
    """Say who is on screen in videos, when, and facing where. Exits with 1 if one cannot be read."""
    from markovface.cli.files import written_whole
    from markovface.cli.index import Options, run

    if target and target.exists() and any(map(target.samefile, videos)):
        raise typer.BadParameter("It would overwrite the video.", param_hint="--output")
    form = form or next((f for f in IndexFormat if target and target.suffix.lower() == f".{f}"), IndexFormat.JSON)
    if form is IndexFormat.VTT and len(videos) > 1:
        raise typer.BadParameter("Subtitles are for one video at a time.", param_hint="--format")
    with (
        written_whole(target) if target else nullcontext(sys.stdout.buffer) as file,
        library(url, key, collection) as faces,
    ):
        whole = run(faces, videos, Options(fps, min_face, false_match_rate), form, file)
    raise typer.Exit(0 if whole else 1)


@cli.command()
def export(
    target: Annotated[Path, typer.Argument(metavar="FILE", dir_okay=False, help="A new file, such as faces.jsonl.")],
    names: Annotated[
        list[str] | None,
        typer.Option("--person", help="A name or an external id; repeat for several. By default, all."),
    ] = None,
    collection: Annotated[str | None, typer.Option(help="By default `default`.")] = None,
    sightings: Annotated[bool, typer.Option(help="With --person, only theirs.")] = True,
) -> None:
    """Write a collection's persons and sightings, with their stored faces, to a file that `import` reads."""
    from markovface.cli.files import written_whole
    from markovface.services import transfer
    from markovface.services.wiring import open_storage

    if target.exists():
        raise InputError("file_exists", "The file exists, and is not overwritten.", str(target))
    with open_storage(_settings(), "read") as (database, _), written_whole(target) as file:
        chosen = DEFAULT_COLLECTION if collection is None else collection
        count, kept = transfer.export(database, chosen, names or (), file, progress, sightings=sightings)
        others = 0 if names or collection else transfer.other_collections(database)
    output.print(f"Persons exported: {count}." + (f" Sightings: {kept}." if kept else ""))
    if others:
        messages.print(f"That is the collection `default`. Export each of the {others} others with --collection.")


@cli.command("import")
def import_(
    source: Annotated[Path, typer.Argument(metavar="FILE", exists=True, dir_okay=False, help="From `export`.")],
    merge: Annotated[
        bool, typer.Option("--merge", help="Take a person of the same external id or name for the same one.")
    ] = False,
    collection: Annotated[str, typer.Option(help="It is made if there is none of this name.")] = DEFAULT_COLLECTION,
) -> None:
    """Add the contents of an export, with this database's features. Exits with 1 if any is refused."""
    from markovface.services import transfer
    from markovface.services.wiring import open_services

    with open_services(_settings()) as services:
        result = transfer.import_(services, collection, source, progress, merge=merge)
    if result.note:
        messages.print(result.note)
    kept = "" if result.sightings is None else f" Sightings added: {result.sightings}."
    output.print(f"Persons added: {result.persons}. Samples added: {result.samples}.{kept}")
    for line in result.refused:
        messages.print(f"Refused: {line}")
    raise typer.Exit(1 if result.refused else 0)


@cli.command()
def rebuild(
    features: Annotated[
        FeatureKind | None, typer.Option(help="By default MARKOVFACE_FEATURES, or else the database's own.")
    ] = None,
) -> None:
    """Switch the database to other features, from the stored samples. A running service follows at the end."""
    from markovface.services import rebuild as service
    from markovface.services.binding import own_features
    from markovface.services.wiring import open_storage

    settings = _settings()
    with open_storage(settings) as (database, engines):
        kind = features or settings.features or own_features(database, engines)
        count = service.rebuild(database, engines, kind, progress, chosen=features is not None)
    output.print(f"The database uses {kind} features. Persons rebuilt: {count}.")


@cli.command()
def train(
    data_sets: Annotated[list[Path], typer.Argument(exists=True, file_okay=False, help="Folders with a manifest.csv.")],
    *,
    folder: Annotated[Path, typer.Option("--output", file_okay=False, help="Where the models are written.")],
    calibration_sets: Annotated[
        list[Path] | None,
        typer.Option(
            "--calibrate-on", exists=True, file_okay=False, help="A set that only calibrates. May be repeated."
        ),
    ] = None,
    object_sets: Annotated[
        list[Path] | None,
        typer.Option(
            "--objects", exists=True, file_okay=False, help="A set of photos without people. May be repeated."
        ),
    ] = None,
    seed: Annotated[int, typer.Option(min=0)] = 0,
    resume: Annotated[bool, typer.Option("--resume", help="Keep the models that the folder already has.")] = False,
    sface: Annotated[bool, typer.Option("--sface", help="Also adapt and calibrate SFace.")] = False,
) -> None:
    """Train every model from the `train` rows of the data sets."""
    _require_research()
    from markovface.research.training.run import Plan, train_all

    sets = calibration_sets or (), object_sets or ()
    train_all(Plan(data_sets, folder, *sets, seed, resume, sface, _settings().model_dir), messages.print)
    output.print(f"Done. To serve these models, set MARKOVFACE_TRAINED_MODELS={folder.resolve()}", soft_wrap=True)


@cli.command()
def evaluate(
    data_set: Annotated[Path, typer.Argument(exists=True, help="A manifest.csv, or a folder of person subfolders.")],
    folder: Annotated[Path, typer.Option("--output", file_okay=False, help="Where the report goes.")] = Path("report"),
    features: Annotated[
        list[FeatureKind] | None, typer.Option(help="Repeat for several. By default the setting, or all but sface.")
    ] = None,
    seed: Annotated[int, typer.Option(min=0, help="For the random galleries.")] = 0,
    conditions: Annotated[
        bool, typer.Option("--conditions", help="Also measure six kinds of poor photo, which is slow.")
    ] = False,
    poor_strangers: Annotated[
        int | None, typer.Option(min=0, help="The most strangers to search in each poor condition. By default all.")
    ] = None,
    only: Annotated[
        list[str] | None,
        typer.Option(
            metavar="SECTION",
            help="Repeat for several: sizes, fixed, groups, one-photo, enrollment, poor-probes, poor-gallery, ranks, "
            "alignment, pose, sweeps, protocol. The last trains models, and runs only if named.",
        ),
    ] = None,
) -> None:
    """Measure accuracy and error rates on labelled photos. The database is not touched."""
    _require_research()
    from markovface.cli.evaluate import plan_of, run

    run(_settings(), data_set, folder, features, plan_of(only or (), seed, poor_strangers, conditions=conditions))


@cli.command()
def demo() -> None:
    """Enroll a few ORL persons in a temporary database, then recognise other photos of them and a stranger."""
    from markovface.cli.demo import run

    run()


def main() -> None:
    # Loading makes a million objects that stay. Sweeping them, as they come and at the end, would take a second.
    gc.set_threshold(100_000)
    atexit.register(gc.freeze)
    logging.config.dictConfig(log_config(structured=False))
    try:
        cli(prog_name="markovface")
    except (MarkovFaceError, OSError) as error:
        messages.print(f"Error: {error}")
        sys.exit(1)
