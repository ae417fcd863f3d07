"""The format of stored models, and the tag that says what made a person's features."""

import json
from dataclasses import dataclass

import numpy as np
import pytest

from markovface.core.arrays import Array, Model
from markovface.core.domain import FeatureKind
from markovface.pipeline.fitting import aligned_face
from markovface.research.training.folder import OutputFolder
from markovface.vision import models
from markovface.vision.features.descriptor import DescriptorFeatures
from markovface.vision.features.sface import views
from markovface.vision.imaging.decode import decode
from markovface.vision.models import Run
from tests.faces import orl


@dataclass(frozen=True, eq=False)
class Part(Model):
    values: Array


@dataclass(frozen=True, eq=False)
class Before(Model):
    parts: tuple[Part, ...]


@dataclass(frozen=True, eq=False)
class LongerPart(Model):
    values: Array
    value: float = 2.5


@dataclass(frozen=True, eq=False)
class After(Model):
    parts: tuple[LongerPart, ...]
    more: tuple[Part, ...] = ()


def test_a_model_can_gain_fields_and_still_read_its_older_files():
    read = After.from_bytes(Before((Part(np.arange(3)),)).to_bytes())
    assert (read.parts[0].values.tolist(), read.parts[0].value, read.more) == ([0, 1, 2], 2.5, ())
    again = After.from_bytes(After((LongerPart(np.ones(1), 4),), (Part(np.ones(1)),)).to_bytes())
    assert (again.parts[0].value, len(again.more)) == (4, 1)


def test_the_tag_covers_the_preprocessing(store, monkeypatch):
    tags = [store.tag(FeatureKind.DESCRIPTOR)]
    for owner, name in ((DescriptorFeatures, "version"), (models, "PREPROCESSING")):
        monkeypatch.setattr(owner, name, getattr(owner, name) + 1)
        tags.append(store.tag(FeatureKind.DESCRIPTOR))
    assert len(set(tags)) == 3


def test_preprocessing_does_not_change_under_the_same_version(store, model_dir, engine):
    """If this fails, raise PREPROCESSING or the embedder's `version`, so that databases are rebuilt, and renew it."""
    picture, general = decode(orl(2, 1)), store.general()
    marks = general.framed(picture, 36 * general.mean + [46, 70])
    neural = models.ModelStore.open(None, model_dir)
    values = [neural.embedder(kind).measure(marks.frame, marks.shape[None]) for kind in models.LINEAR]
    values.append(views(marks.frame, marks.shape)[0] / 255)  # SFace itself rounds differently on each processor
    contribution = engine.study(aligned_face(marks)).contribution
    values += [contribution.seen, contribution.features.traits[:4]]
    sums = [float(np.cos(np.arange(part.size)) @ part.ravel()) for part in values]
    versions = [models.PREPROCESSING, *(neural.embedder(kind).version for kind in FeatureKind)]
    assert versions == [2, 1, 1, 1, 2]
    assert sums == pytest.approx([3.65, 5.69, 5.69, 1.31, 9.81, 0.9], abs=0.1)


def test_a_calibration_is_trained_again_if_its_features_are(tmp_path):
    def train(value):
        folder = OutputFolder(tmp_path, Run(command=str(value)), resume=True)
        names = ("pca", "pca_calibration", "lda", "lda_calibration")
        return [folder.model(name, Part, lambda: Part(np.array([value]))).values[0] for name in names]

    train(1)
    (tmp_path / "pca.npz").write_bytes(b"damaged")
    assert train(2) == [2, 2, 1, 1]
    assert [run.files for run in models.Manifest.read(tmp_path).runs] == [
        ["lda.npz", "lda_calibration.npz"],
        ["pca.npz", "pca_calibration.npz"],
    ]


def test_resuming_a_folder_of_format_2_keeps_its_alignment_and_trains_its_recognition_again(tmp_path):
    for name in ("general", "descriptor"):
        (tmp_path / f"{name}.npz").write_bytes(Part(np.zeros(1)).to_bytes())
    hashes = {path.name: models.file_hash(path) for path in tmp_path.iterdir()}
    (tmp_path / "manifest.json").write_text(json.dumps({"format": 2, "command": "old", "sha256": hashes}))
    folder = OutputFolder(tmp_path, Run(command="new"), resume=True)
    assert [folder.model(name, Part, lambda: Part(np.ones(1))).values for name in ("general", "descriptor")] == [0, 1]
    runs = models.Manifest.read(tmp_path).runs
    assert [(run.command, run.files) for run in runs] == [("old", ["general.npz"]), ("new", ["descriptor.npz"])]
