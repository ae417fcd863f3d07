"""`markovface index`."""

import html
import json
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any, BinaryIO

from rich.progress import Progress

from markovface.api.schemas.videos import Event, VideoIndex
from markovface.cli.console import messages, progress
from markovface.cli.parallel import Lanes
from markovface.cli.tables import csv_text
from markovface.core.domain import ORIENTATION_STEP, IndexFormat
from markovface.core.errors import InputError
from markovface.core.names import displayed, printable_source
from markovface.library.client import MarkovFace

_CSV = ("track", "name", "person_id", "confidence", "start", "end", "orientation")
_PHOTOS_A_VIDEO = 150  # that take about as long as a short one


@dataclass(frozen=True)
class Options:
    """How every video is searched."""

    fps: float
    min_face: int | None
    false_match_rate: float | None


def run(faces: MarkovFace, videos: Sequence[Path], options: Options, form: IndexFormat, file: BinaryIO) -> bool:
    """Returns whether every video could be read. Of several, each entry or row also says which `file` it is of."""
    if len(videos) == 1:
        index = VideoIndex.of(_with_progress(faces.video_events(videos[0], **vars(options))))
        file.write(_WRITERS[form](index).encode())
        return True
    entries, rows, failures = list[dict[str, Any]](), list[list[object]](), list[str]()
    with Lanes(faces, _PHOTOS_A_VIDEO * (len(videos) - 1)) as lanes:
        futures = [lanes.submit(partial(_index, video, options)) for video in videos]
        for name, future in zip(map(printable_source, progress(videos, "Indexing")), futures, strict=True):
            try:
                entries.append({"file": name, **future.result().model_dump(mode="json")})
                rows += ([name, *row] for row in _rows(future.result()))
            except InputError as error:
                entries.append({"file": name, "error": {"code": error.code, "detail": error.detail}})
                failures.append(f"{name}: {error.cause}")
    file.write((csv_text([("file", *_CSV), *rows]) if form is IndexFormat.CSV else json.dumps(entries) + "\n").encode())
    for line in failures:
        messages.print(f"Error: {line}")
    return not failures


def _index(video: Path, options: Options, faces: MarkovFace) -> VideoIndex:
    return faces.index_video(video, **vars(options))


def _with_progress(events: Iterable[Event]) -> Iterator[Event]:
    """A bar on a terminal. A log, which cannot redraw one, gets a line for every tenth."""
    tenths = 0
    with Progress(console=messages, disable=not messages.is_terminal) as bar:
        task = bar.add_task("Indexing", total=None)
        for event in events:
            reached = event.duration if event.type == "done" else event.time
            if event.skipped_frames:
                messages.print(f"Damaged frames that were skipped: {event.skipped_frames}.")
            if reached is not None:
                bar.update(task, completed=reached, total=event.duration)
            if bar.disable and reached and event.duration and 10 * reached // event.duration > tenths:
                tenths = int(10 * reached // event.duration)
                messages.print(f"Indexing: {reached:.1f}/{event.duration:.1f} s")
            yield event


def _rows(index: VideoIndex) -> Iterator[list[object]]:
    """One for each segment."""
    for number, track in enumerate(index.tracks, 1):
        match = track.match
        who = [match.name, match.person_id, round(match.confidence, 4)] if match else ["", "", ""]
        yield from ([number, *who, part.start, part.end, part.orientation] for part in track.segments)


def _webvtt(index: VideoIndex) -> str:
    cues = []
    for track in index.tracks:
        name = html.escape(displayed(track.match.name), quote=False) if track.match else "unknown"
        for part in track.segments:
            side = "right" if part.orientation > 0 else "left"
            facing = f"{abs(part.orientation) * ORIENTATION_STEP:g}° {side}" if part.orientation else "frontal"
            times = f"{_stamp(part.start)} --> {_stamp(max(part.end, part.start + 0.001))}"
            cues.append((part.start, f"{times}\n{name}: {facing}\n"))
    return "\n".join(["WEBVTT\n", *(cue for _, cue in sorted(cues, key=lambda pair: pair[0]))])


def _stamp(seconds: float) -> str:
    minutes, milliseconds = divmod(round(1000 * seconds), 60_000)
    return f"{minutes // 60:02}:{minutes % 60:02}:{milliseconds / 1000:06.3f}"


_WRITERS: dict[IndexFormat, Callable[[VideoIndex], str]] = {
    IndexFormat.JSON: lambda index: index.model_dump_json() + "\n",
    IndexFormat.CSV: lambda index: csv_text([_CSV, *_rows(index)]),
    IndexFormat.VTT: _webvtt,
}
