"""`markovface recognize`."""

import json
from collections.abc import Sequence
from pathlib import Path

from rich.table import Column, Table

from markovface.api.schemas.faces import RecognizeReply
from markovface.cli.console import messages, output, progress
from markovface.core.domain import Reason, quietly
from markovface.core.errors import InputError
from markovface.library.client import MarkovFace
from markovface.library.inputs import read


def run(faces: MarkovFace, files: Sequence[Path], top_k: int, pictures: Path | None, *, as_json: bool) -> bool:
    """Returns whether every file could be read."""
    replies: list[tuple[str, RecognizeReply]] = []
    failures: list[tuple[str, InputError]] = []
    for path in (progress if len(files) > 1 and messages.is_terminal else quietly)(files, "Recognising"):
        try:
            photo = read(path)
            replies.append((photo.filename, reply := faces.recognize(photo, top_k=top_k)))
            if pictures:
                from markovface.cli.annotate import write_annotated  # noqa: PLC0415 - it loads the vision code

                write_annotated(photo, reply, pictures)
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


def unknown(reason: Reason | None) -> str:
    return f"unknown: {str(reason).replace('_', ' ')}"


def _table(replies: Sequence[tuple[str, RecognizeReply]]) -> Table:
    table = Table(
        *(Column(title, overflow="fold") for title in ("File", "Match", "Confidence", "Quality", "Yaw", "Box"))
    )
    for name, reply in replies:
        for face in reply.faces:
            verdict = (face.match.name, f"{face.match.confidence:.3f}") if face.match else (unknown(face.reason), "")
            quality = " ".join([f"{face.quality.score:.2f}", *face.quality.problems])
            table.add_row(
                name, *verdict, quality, f"{round(face.pose.yaw)}°", ",".join(map(str, vars(face.box).values()))
            )
        if not reply.faces:
            table.add_row(name, "no face")
    return table
