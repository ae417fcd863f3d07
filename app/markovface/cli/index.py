"""`markovface index`."""

import csv
import html
import io
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path

from rich.progress import Progress

from markovface.api.schemas.videos import Event, VideoIndex
from markovface.cli.console import messages
from markovface.core.domain import ORIENTATION_STEP, IndexFormat
from markovface.library.client import MarkovFace


def run(
    faces: MarkovFace, video: Path, fps: float, min_face: int | None, rate: float | None, form: IndexFormat
) -> bytes:
    events = _with_progress(faces.video_events(video, fps=fps, min_face=min_face, false_match_rate=rate))
    return _WRITERS[form](VideoIndex.of(events)).encode()


def _with_progress(events: Iterable[Event]) -> Iterator[Event]:
    """A bar on a terminal. A log, which cannot redraw one, gets a line for every tenth."""
    tenths = 0
    with Progress(console=messages, disable=not messages.is_terminal) as bar:
        task = bar.add_task("Indexing", total=None)
        for event in events:
            reached = event.duration if event.type == "done" else event.time
            if reached is not None:
                bar.update(task, completed=reached, total=event.duration)
            if bar.disable and reached and event.duration and 10 * reached // event.duration > tenths:
                tenths = int(10 * reached // event.duration)
                messages.print(f"Indexing: {reached:.1f}/{event.duration:.1f} s")
            yield event


def _csv(index: VideoIndex) -> str:
    """One row for each segment."""
    text = io.StringIO()
    table = csv.writer(text)
    table.writerow(["track", "name", "person_id", "confidence", "start", "end", "orientation"])
    for number, track in enumerate(index.tracks, 1):
        match = track.match
        who = [_as_text(match.name), match.person_id, round(match.confidence, 4)] if match else ["", "", ""]
        table.writerows([number, *who, part.start, part.end, part.orientation] for part in track.segments)
    return text.getvalue()


def _as_text(name: str) -> str:
    """A spreadsheet would run a cell that starts like a formula."""
    return f"'{name}" if name.startswith(("=", "+", "-", "@")) else name


def _webvtt(index: VideoIndex) -> str:
    cues = []
    for track in index.tracks:
        name = html.escape(track.match.name, quote=False) if track.match else "unknown"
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
    IndexFormat.CSV: _csv,
    IndexFormat.VTT: _webvtt,
}
