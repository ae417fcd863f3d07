"""The commands and their options. Each imports its machinery when it runs, so that --help is instant."""

import sys
from importlib.metadata import version
from pathlib import Path
from typing import Annotated

import typer

from app.cli.console import messages, output, progress
from app.domain import FeatureKind
from app.errors import MarkovFaceError
from app.settings import load_settings

cli = typer.Typer(no_args_is_help=True, add_completion=False, pretty_exceptions_enable=False)


def _show_version(asked: bool) -> None:
    if asked:
        output.print(f"markovface {version('markovface')}")
        raise typer.Exit


@cli.callback()
def _options(
    _version: Annotated[bool, typer.Option("--version", callback=_show_version, help="Show the version.")] = False,
) -> None:
    """Self-hosted face recognition. Settings come from MARKOVFACE_* environment variables."""


@cli.command()
def serve(
    host: Annotated[str, typer.Option(help="Any address but loopback needs MARKOVFACE_API_KEYS.")] = "127.0.0.1",
    port: Annotated[int, typer.Option(min=0, max=65535)] = 8000,
    workers: Annotated[int, typer.Option(min=1, help="Processes. They share the database.")] = 1,
) -> None:
    """Run the REST API."""
    from app.cli.serve import run

    run(load_settings(), host, port, workers)


@cli.command()
def rebuild(
    features: Annotated[
        FeatureKind | None, typer.Option(help="By default MARKOVFACE_FEATURES, or else the database's own.")
    ] = None,
) -> None:
    """Switch the database to other features, from the stored samples. A running service follows at the end."""
    from app.services import rebuild as service
    from app.services.wiring import open_storage, single_threaded_libraries

    settings = load_settings()
    single_threaded_libraries()
    with open_storage(settings) as (database, registry):
        kind = features or settings.features or service.stored_features(database) or FeatureKind.DESCRIPTOR
        count = service.rebuild(database, registry, kind, progress)
    output.print(f"The database uses {kind} features. Persons rebuilt: {count}.")


@cli.command()
def train(
    data_sets: Annotated[list[Path], typer.Argument(exists=True, file_okay=False, help="Folders with a manifest.csv.")],
    *,
    folder: Annotated[Path, typer.Option("--output", file_okay=False, help="Where the models are written.")],
    seed: Annotated[int, typer.Option(min=0)] = 0,
    resume: Annotated[bool, typer.Option("--resume", help="Keep the models that the folder already has.")] = False,
    paper_pose: Annotated[bool, typer.Option("--paper-pose", help="Pose from the paper's four DCT terms.")] = False,
) -> None:
    """Train every model from the `train` rows of the data sets."""
    from app.training.run import train_all

    train_all(data_sets, folder, seed=seed, resume=resume, paper_pose=paper_pose, report=messages.print)
    output.print(f"Done. To serve these models, set MARKOVFACE_TRAINED_MODELS={folder.resolve()}", soft_wrap=True)


@cli.command()
def evaluate(
    data_set: Annotated[Path, typer.Argument(exists=True, help="A manifest.csv, or a folder of person subfolders.")],
    folder: Annotated[Path, typer.Option("--output", file_okay=False, help="Where the report goes.")] = Path("report"),
    features: Annotated[list[FeatureKind] | None, typer.Option(help="Repeat for several. By default, all.")] = None,
    seed: Annotated[int, typer.Option(min=0, help="For the random galleries.")] = 0,
) -> None:
    """Measure accuracy and error rates on labelled photos. The database is not touched."""
    from app.evaluation import face_set, report, run
    from app.services.wiring import model_store, single_threaded_libraries

    settings, faces = load_settings(), face_set.load_face_set(data_set)
    folder.mkdir(parents=True, exist_ok=True)
    single_threaded_libraries()
    store = model_store(settings)
    recognizers = {kind: store.recognizer(kind, settings.false_match_rate) for kind in features or FeatureKind}
    results = run.evaluate(faces, store.finder(settings.min_face_size), recognizers, seed, progress)
    for kind, found in results.features.items():
        output.print(f"{kind}: rank-1 {found.rank_curves['mixture'][0]}% of {results.probes} probes")
    output.print(f"The report is {report.write_report(results, folder)}", soft_wrap=True)


@cli.command()
def demo() -> None:
    """Enroll a few ORL persons in a temporary database, then recognise other photos of them and a stranger."""
    from app.cli.demo import run

    run(load_settings())


def main() -> None:
    try:
        cli(prog_name="markovface")
    except (MarkovFaceError, OSError) as error:
        messages.print(f"Error: {error}")
        sys.exit(1)
