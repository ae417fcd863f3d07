"""The photos of an evaluation, from a manifest or from a folder of person subfolders."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from markovface.core.arrays import Array
from markovface.core.domain import Upload
from markovface.core.errors import InputError
from markovface.core.folders import landmark_file, person_folders
from markovface.research.datasets import Row, read_manifest, with_labels
from markovface.vision.imaging.picture import Picture
from markovface.vision.labels.pairing import single

GALLERY_PHOTOS = 5


@dataclass(frozen=True)
class FaceSet:
    """The rows of a data set, by what an evaluation does with them."""

    name: str
    gallery: Sequence[Row]
    probes: Sequence[Row]  # those of persons without gallery photos are strangers
    others: Sequence[Row]  # `train` rows

    @property
    def has_mates(self) -> bool:
        return bool({row.person for row in self.gallery} & {row.person for row in self.probes})

    @property
    def has_strangers(self) -> bool:
        return bool({row.person for row in self.probes} - {row.person for row in self.gallery})

    @property
    def posed(self) -> list[Row]:
        return [row for row in self.probes if row.yaw is not None]


def load_face_set(path: Path) -> FaceSet:
    folder = path if path.is_dir() else path.parent
    manifest = folder / "manifest.csv" if path.is_dir() else path
    rows = read_manifest(manifest) if manifest.exists() else with_labels(_split_folder(folder), folder)
    gallery, others = ([row for row in rows if row.role == role] for role in ("gallery", "train"))
    probes = [row for row in rows if row.role in ("probe", "stranger")]
    faces = FaceSet(folder.resolve().name, gallery, probes, others)
    if not ((gallery and probes) or faces.posed):
        detail = (
            "It needs a manifest.csv with gallery rows and probe or stranger rows, or with probes that have a yaw, "
            "or person subfolders with two or more photos."
        )
        raise InputError("bad_data_set", detail, str(path))
    return faces


def is_labelled(row: Row) -> bool:
    return row.labels is not None or landmark_file(row.path) is not None


def labels_of(row: Row, picture: Picture) -> Array | None:
    """From the set's landmarks.csv, or from a landmark file beside the photo."""
    if row.labels is not None:
        return row.labels
    if file := landmark_file(row.path):
        found = single(row.path.name, Upload(file.name, file.read_bytes()))
        return found.labels.in_pixels(picture.width, picture.height)
    return None


def _split_folder(folder: Path) -> list[Row]:
    """In name order, half of a person's photos are enrolled, five at most. A person with one photo is a stranger."""
    rows = []
    for person, photos in person_folders(folder).items():
        enrolled = min(GALLERY_PHOTOS, (len(photos) + 1) // 2, len(photos) - 1)
        rows += [Row(folder.name, p, person, "gallery" if i < enrolled else "probe") for i, p in enumerate(photos)]
    return rows
