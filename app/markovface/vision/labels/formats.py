"""JSON, `.pts`, `.asf` and `.csv` landmark files."""

import json
from pathlib import PureWindowsPath

from pydantic import BaseModel, ValidationError

from markovface.core.domain import Point, Upload
from markovface.core.limits import MAX_LANDMARK_BYTES
from markovface.vision.labels.points import LabelError, Labels, number
from markovface.vision.labels.table import PhotoRows, parse_csv


class _Points(BaseModel):
    points: list[Point] | dict[str, Point]


def parse(file: Upload, *, limited: bool = True) -> Labels | PhotoRows:
    """One face's labels, or those of several photos from a CSV. The suffix decides the format. Raises `LabelError`."""
    if limited and len(file.data) > MAX_LANDMARK_BYTES:
        raise LabelError(f"It is larger than {MAX_LANDMARK_BYTES >> 20} MB.")
    suffix = PureWindowsPath(file.filename).suffix.lower()
    if suffix == ".json":
        return _parse_json(file.data)
    if suffix not in _TEXT_PARSERS:
        raise LabelError("The name of a landmark file ends in .json, .pts, .asf or .csv.")
    try:
        text = file.data.decode("utf-8-sig")
    except UnicodeDecodeError:
        raise LabelError("It is not UTF-8 text. Save it as UTF-8.") from None
    return _TEXT_PARSERS[suffix](text)


def from_json_points(points: list[Point] | dict[str, Point]) -> Labels:
    return Labels.named(points) if isinstance(points, dict) else Labels.listed(points)


def _parse_json(data: bytes) -> Labels:
    try:
        document = json.loads(data)
    except (ValueError, RecursionError) as error:
        raise LabelError(f"It is not valid JSON ({error}).") from None
    try:
        return from_json_points(_Points.model_validate(document).points)
    except ValidationError:
        detail = 'It must be {"points": [[x, y], null, ...]} or {"points": {"left_eye": [x, y], ...}}.'
        raise LabelError(detail) from None


def _words(text: str) -> list[tuple[int, list[str]]]:
    """The numbered lines that hold more than a comment, split at white space."""
    lines = ((index, line.partition("#")[0].split()) for index, line in enumerate(text.splitlines(), 1))
    return [(index, words) for index, words in lines if words]


def _parse_pts(text: str) -> Labels:
    """A header of `key: value` lines, then `x y` lines between braces. iBUG counts pixels from 1, as MATLAB does."""
    points: list[Point] = []
    declared = None
    for line, words in _words(text.replace("{", " ").replace("}", " ").replace(":", " : ")):
        if ":" in words:
            declared = number(words[-1], line) if words[0].lower() == "n_points" else declared
        elif len(words) == 2:
            points.append((number(words[0].rstrip(","), line), number(words[1], line)))
        else:
            raise LabelError(f"Line {line} should hold an x and a y.")
    return _counted(points, declared, first=1)


def _parse_asf(text: str) -> Labels:
    """The count, then `path type x y ...` lines in fractions of the photo's size, then the photo's name."""
    lines = _words(text)
    if not lines:
        raise LabelError("It is empty.")
    (line, (count, *_)), *rest = lines
    rows = [(line, words) for line, words in rest if len(words) >= 4 and words[0].isdigit() and words[1].isdigit()]
    return _counted([(number(w[2], n), number(w[3], n)) for n, w in rows], number(count, line), relative=True)


def _counted(points: list[Point], declared: float | None, *, relative: bool = False, first: int = 0) -> Labels:
    if declared is not None and declared != len(points):
        raise LabelError(f"It announces {declared:g} points and holds {len(points)}.")
    return Labels.listed(points, relative=relative, first=first)


_TEXT_PARSERS = {".pts": _parse_pts, ".asf": _parse_asf, ".csv": parse_csv}
