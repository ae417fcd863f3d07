"""`markovface evaluate --only protocol`: the paper's experiments, on models that are trained for them."""

import json
import re
import shutil
from dataclasses import replace

import numpy as np
import pytest

from markovface.core.domain import quietly
from markovface.research.datasets import Row
from markovface.research.evaluation.face_set import FaceSet, load_face_set
from markovface.research.evaluation.plan import Plan, Section
from markovface.research.evaluation.protocol.persons import cast_of
from markovface.research.evaluation.protocol.starts import Starter
from markovface.research.evaluation.protocol.trial import Trial, chain_choices
from markovface.research.evaluation.rates import ratio_interval
from markovface.vision.geometry.procrustes import mean_shape
from markovface.vision.imaging.picture import Picture
from markovface.vision.models import ModelStore
from tests.faces import points_file
from tests.research.subsets import first_persons, subset
from tests.server import run


@pytest.fixture
def muct(data_sets):
    return load_face_set(data_sets / "muct")


def few(faces, count):
    """The first enrolled persons, and no `train` persons."""
    persons = sorted({row.person for row in faces.gallery})[:count]
    gallery, probes = ([row for row in rows if row.person in persons] for rows in (faces.gallery, faces.probes))
    return FaceSet(faces.name, gallery, probes, [])


def cast(faces):
    return cast_of(faces, np.random.default_rng(0))


def test_the_report_has_table_1_the_ranks_and_the_curve(data_sets, tmp_path):
    def keep(rows):
        return first_persons(rows, 8, "gallery", "probe") + first_persons(rows, 5, "train")

    folder = subset(data_sets / "muct", tmp_path / "muct", keep)
    done = run("evaluate", folder, "--output", tmp_path, "--only", "protocol", data_dir=tmp_path, features="pca")
    assert done.returncode == 0, done.stderr
    found = json.loads((tmp_path / "results.json").read_text())["protocol"]
    assert [len(group) for group in found["groups"]] == [4, 4]
    assert found["probes"] == 80
    assert 0 < found["undetected"] <= 8

    table = {(row["model"], row["kind"]): row["errors"]["AllErr"]["value"] for row in found["alignment"]}
    general = table["GP-ASM-A", None]
    assert general == pytest.approx(4.2, abs=0.3)
    assert table["D-ASM-O", "alone"] > 1.5 * general
    assert table["D-ASM-S", "prior"] < 0.9 * general
    for kind in ("alone", "prior"):
        assert 3 < table["D-ASM-S", kind] < general < table["D-ASM-O", kind], "four persons make a poor GP-ASM"
    ranks = {(row["method"], row["kind"]): row for row in found["ranks"]}
    assert len(ranks) == 8
    for row in ranks.values():
        assert row["rank_1"]["value"] > 70
        assert row["gain"]["value"] == pytest.approx(row["rank_1"]["value"] - ranks["GP-ASM", None]["rank_1"]["value"])

    curve = {(point["source"], point["persons"]): point for point in found["curve"]}
    sizes = {"other group": (3, 4), "train, first photos": (5,), "train, random photos": (3, 5)}
    assert list(curve) == [(source, size) for source, own in sizes.items() for size in own]
    whole = curve["other group", 4]
    assert (whole["general"]["value"], whole["personal"]["value"]) == (general, table["D-ASM-S", "prior"])
    for point in curve.values():
        ratio = point["ratio"]
        assert ratio["value"] == pytest.approx(point["personal"]["value"] / point["general"]["value"], abs=0.002)
        assert 0.6 < ratio["low"] < ratio["value"] < ratio["high"] < 1.05

    assert re.findall(r'src="(.+?)"', (tmp_path / "report.html").read_text()) == ["protocol.png"]
    assert (tmp_path / "protocol.png").stat().st_size
    markdown = (tmp_path / "tables.md").read_text()
    assert "| D-ASM of other persons | The paper, on BANCA | 2.00 | 2.08 | 2.07 | 2.42 |" in markdown
    assert f"| other group | 4 | {general:.2f} (" in markdown


def test_a_groups_models_see_only_the_other_groups_gallery(muct, monkeypatch):
    (group, teachers), loaded, load = cast(few(muct, 6)).groups, [], Row.load
    assert not {member.gallery[0].row.person for member in group} & {one.gallery[0].row.person for one in teachers}
    monkeypatch.setattr(Row, "load", lambda row: loaded.append(row) or load(row))
    monkeypatch.setattr(ModelStore, "__init__", None)
    alone, pair = (Trial(group[:count], teachers, np.random.default_rng(0), quietly) for count in (1, 2))
    assert set(loaded) == {photo.row for member in (*group[:2], *teachers) for photo in member.gallery}
    assert alone.aligners.general.to_bytes() == pair.aligners.general.to_bytes()
    assert alone.aligners.prior.to_bytes() == pair.aligners.prior.to_bytes()


def test_the_start_is_the_mean_shape_in_the_box_and_a_miss_gets_one_from_its_labels(muct):
    group, teachers = cast(few(muct, 6)).groups
    lessons = [photo for member in teachers for photo in member.gallery]
    starter = Starter.learn(lessons, mean_shape(np.array([photo.labels for photo in lessons])))
    photo = group[0].gallery[0]
    picture, unit = photo.row.load(), np.linalg.norm(photo.labels[31] - photo.labels[36])
    place, detected = starter.place(picture, photo.labels)
    assert detected
    assert starter.place(picture, photo.labels + 10) == (place, True), "the labels only choose the box"
    given, detected = starter.place(Picture(np.zeros_like(picture.grey)), photo.labels)
    assert not detected
    for one in (place, given):
        assert one.degrees == 0
        assert 0.03 < np.nanmean(np.linalg.norm(one(starter.mean) - photo.labels, axis=1)) / unit < 0.2


def test_photos_with_unusable_labels_are_left_out_and_named(muct, tmp_path):
    faces = few(muct, 6)
    first, *others = faces.probes
    eyes_only = np.where(np.isin(np.arange(76), [31, 36])[:, None], first.labels, np.nan)
    bad = [replace(first, labels=labels) for labels in (eyes_only, first.labels / 640, first.labels + 2000)]
    bad.append(replace(first, path=tmp_path / "absent.jpg"))
    beside = replace(first, path=tmp_path / "beside.jpg", labels=None)
    shutil.copy(first.path, beside.path)
    (tmp_path / "beside.json").write_bytes(points_file(np.nan_to_num(first.labels).tolist()))

    found = cast(replace(faces, probes=[*bad, beside, replace(first, labels=None), *others]))
    assert sum(len(member.probes) for group in found.groups for member in group) == 60
    for cause, problem in zip(("Fewer than 60", "pupils", "outside", "No such file"), found.problems, strict=True):
        assert cause in problem
    assert cast(replace(faces, gallery=faces.gallery[4:])) is None, "one photo trains no D-ASM"


def test_too_few_labelled_persons_are_explained(data_sets, tmp_path):
    assert Section.PROTOCOL not in Plan().sections
    folder = subset(data_sets / "muct", tmp_path / "muct", lambda rows: first_persons(rows, 2, "gallery", "probe"))
    command = ("evaluate", folder, "--output", tmp_path, "--only", "protocol")
    alone = run(*command, data_dir=tmp_path, features="pca")
    assert alone.returncode == 1
    assert re.fullmatch("Error: .*`protocol` needs 6 enrolled persons.*\n", alone.stderr)
    both = run(*command, "--only", "alignment", data_dir=tmp_path, features="pca")
    assert both.returncode == 0, both.stderr
    assert "Skipped: `protocol` needs 6 enrolled persons" in both.stdout


def test_equation_15_chooses_within_the_shortlist():
    first, distances = np.arange(12.0)[::-1] + 1, np.full((12, 12), 10.0)
    distances[[8, 3, 0], [8, 3, 0]] = 6, 4, 2  # fourth, ninth and last under GP-ASM
    assert [person for _, person in chain_choices(first, distances)] == [8, 3, 0]


def test_a_ratios_interval_keeps_each_persons_pairs_together():
    persons, errors = [f"p{n // 2}" for n in range(20)], np.arange(1.0, 21)
    assert ratio_interval(persons, 0.8 * errors, errors) == pytest.approx((0.8, 0.8))
