"""`markovface recognize`."""

import json
from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from rich.table import Column, Table

from markovface.api.schemas.faces import Match, RecognizeReply
from markovface.cli.console import messages, output, progress
from markovface.cli.parallel import Lanes
from markovface.core.domain import Reason, quietly
from markovface.core.errors import InputError
from markovface.core.folders import photos_below
from markovface.library.client import MarkovFace
from markovface.library.inputs import printable, read


@dataclass(frozen=True)
class Options:
    """How every photo is searched."""

    top_k: int
    min_face: int | None
    false_match_rate: float | None
    pictures: Path | None  # the folder for annotated copies


def run(faces: MarkovFace, paths: Sequence[Path], options: Options, *, as_json: bool) -> bool:
    """Returns whether every file could be read."""
    files = [file for path in paths for file in (photos_below(path) if path.is_dir() else ()) or [path]]
    replies: list[tuple[str, RecognizeReply]] = []
    failures: list[tuple[str, InputError]] = []
    shown = progress if len(files) > 1 and messages.is_terminal else quietly
    with Lanes(faces, len(files)) as lanes:
        futures = [lanes.submit(partial(_recognise, path, options)) for path in files]
        for path, future in zip(shown(files, "Recognising"), futures, strict=True):
            try:
                replies.append((printable(path), future.result()))
            except InputError as error:
                failures.append((str(path), error))
    if as_json:
        listed = [{"file": name, **reply.model_dump(mode="json")} for name, reply in replies]
        listed += [{"file": name, "error": {"code": error.code, "detail": error.detail}} for name, error in failures]
        print(json.dumps(listed))
    elif replies:
        output.print(_table(replies))
    for _, failure in failures:
        messages.print(f"Error: {failure.detail}")
    return not failures


def _recognise(path: Path, options: Options, faces: MarkovFace) -> RecognizeReply:
    if path.is_dir():
        raise InputError("no_photos", "The folder holds no photos.", printable(path))
    reply = faces.recognize(
        photo := read(path), top_k=options.top_k, min_face=options.min_face, false_match_rate=options.false_match_rate
    )
    if options.pictures:
        from markovface.cli.annotate import write_annotated  # noqa: PLC0415 - it loads the vision code

        write_annotated(photo, reply, options.pictures)
    return reply


def unknown(reason: Reason | None) -> str:
    return f"unknown: {str(reason).replace('_', ' ')}"


def _who(match: Match) -> str:
    return match.name if match.external_id is None else f"{match.name} ({match.external_id})"


def _table(replies: Sequence[tuple[str, RecognizeReply]]) -> Table:
    table = Table(
        *(Column(title, overflow="fold") for title in ("File", "Match", "Confidence", "Quality", "Yaw", "Box"))
    )
    for name, reply in replies:
        for face in reply.faces:
            verdict = (_who(face.match), f"{face.match.confidence:.3f}") if face.match else (unknown(face.reason), "")
            quality = " ".join([f"{face.quality.score:.2f}", *face.quality.problems])
            table.add_row(
                name, *verdict, quality, f"{round(face.pose.yaw)}°", ",".join(map(str, vars(face.box).values()))
            )
        if not reply.faces:
            table.add_row(name, f"no face of {reply.image.min_face} px or more")
    return table
