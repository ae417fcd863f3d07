"""Face data sets on disk: a folder with `manifest.csv` and, optionally, `landmarks.csv`."""

import csv
from collections import defaultdict
from collections.abc import Hashable, Iterable
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TypeVar

from markovface.core.arrays import Array
from markovface.core.errors import InputError, SetupError
from markovface.core.folders import label_tables
from markovface.vision.geometry.box import Box
from markovface.vision.imaging.decode import decode
from markovface.vision.imaging.picture import Picture
from markovface.vision.labels.folder_table import rows_by_photo
from markovface.vision.labels.points import Labels

K = TypeVar("K", bound=Hashable)


@dataclass(frozen=True, eq=False)
class Row:
    """One photo. `person` is unique across data sets."""

    source: str
    path: Path
    person: str
    role: str
    yaw: float | None = None
    box: Box | None = None
    labels: Array | None = None
    group: str = ""  # a kind of photo or person, to report by
    pitch: float | None = None

    @property
    def is_profile(self) -> bool:
        """By its group, for a set that has no yaw."""
        return "profile" in self.group.split()

    def load(self) -> Picture:
        try:
            return decode(self.path.read_bytes(), str(self.path))
        except OSError as error:
            raise InputError("unreadable_file", f"{error.strerror}.", str(self.path)) from error


def read_manifest(manifest: Path) -> list[Row]:
    folder = manifest.parent
    try:
        source = folder.resolve().name
        with manifest.open(encoding="utf-8-sig", newline="") as file:
            rows = [
                Row(
                    source,
                    folder / line["path"],
                    f"{source}/{line['person']}",
                    line["role"],
                    float(line["yaw"]) if line.get("yaw") else None,
                    Box(*map(float, line["box"].split(","))) if line.get("box") else None,
                    group=(line.get("group") or "").strip(),
                    pitch=float(line["pitch"]) if line.get("pitch") else None,
                )
                for line in csv.DictReader(file)
            ]
    except (OSError, KeyError, TypeError, ValueError) as error:
        detail = f"{manifest} must be a UTF-8 table of path,person,role and, optionally, yaw,pitch,box,group"
        raise SetupError("bad_data_set", f"{detail} ({error!r}).") from error
    return with_labels(rows, folder)


def training_rows(folders: Iterable[Path]) -> list[Row]:
    """The only door through which data reaches a model: rows of any other role stay behind."""
    return [row for folder in folders for row in read_manifest(folder / "manifest.csv") if row.role == "train"]


def indices_by(keys: Iterable[K]) -> dict[K, list[int]]:
    """The places at which each key stands."""
    groups = defaultdict(list)
    for index, key in enumerate(keys):
        groups[key].append(index)
    return dict(groups)


def with_labels(rows: list[Row], folder: Path) -> list[Row]:
    """From each `landmarks.csv` within the folder. A row of one that is for no photo is left unused."""
    found: dict[Path, Labels] = {}
    for table, photos in label_tables((row.path for row in rows), folder).items():
        found |= rows_by_photo(photos, table)[0]
    return [replace(row, labels=found[row.path].shape) if row.path in found else row for row in rows]
