"""The promised false match rate, and the README's figures, on the public face sets."""

import re
from pathlib import Path

import pytest
from scipy.stats import binom

from markovface.core.domain import FeatureKind
from markovface.core.settings import Settings
from markovface.research.evaluation.face_set import load_face_set
from markovface.research.evaluation.plan import CONDITION_SECTIONS, Plan, Section
from markovface.research.evaluation.rates import rate
from markovface.research.evaluation.run import evaluate
from markovface.services.wiring import configure_libraries
from tests.research.subsets import first_persons, subset

README = Path(__file__).parents[2] / "README.md"
PROMISED = {"descriptor": 0.01, "pca": 0.01, "lda": 0.01, "sface": 0.001}
RECOMMENDED = ["descriptor", "sface"]
LEAST_SEARCHES = 1000  # with fewer, a rate of twice the bound would often pass
TOLERANCE = 1.5  # percentage points
# UTKFace has no identities, and holds a few people twice. These seem to be asian028 and indian006 again. That is
# model-labelled: SFace gives each pair a cosine above 0.6.
UTK_REPEATS = {"asian032", "indian022"}


def breaches(cases, bound):
    """The cases that name too many strangers, and "all" if they do so together.

    The counts are held against the bound, not the intervals. All cases together may name what a rate just at the
    bound gives in nine runs of ten. Single cases are many and small, so each may name what it gives in 999 of 1,000.
    """
    events, searches = (sum(getattr(one, field) for one in cases.values()) for field in ("events", "searches"))
    assert searches >= LEAST_SEARCHES
    counts = {case: (one.events, one.searches, 0.999) for case, one in cases.items()} | {"all": (events, searches, 0.9)}
    return {case: f"{k} of {n}" for case, (k, n, share) in counts.items() if k > binom.ppf(share, n, bound)}


@pytest.fixture
def measure(data_sets, model_dir, tmp_path):
    """Evaluates one kind of features on some rows of a set."""
    configure_libraries()

    def measure(name, keep, kind, plan, **settings):
        faces, kind = load_face_set(subset(data_sets / name, tmp_path / name, keep)), FeatureKind(kind)
        return evaluate(faces, Settings(model_dir=model_dir, **settings), [kind], plan).features[kind]

    return measure


def strangers_by_group(measure, kind, **settings):
    def keep(rows):
        rows = [row for row in rows if row["person"] not in UTK_REPEATS]
        groups = [[row for row in rows if row["group"] == group] for group in sorted({row["group"] for row in rows})]
        strangers = [row for own in groups for row in first_persons(own, 30, "stranger")]
        return [row for row in rows if row["role"] == "gallery"] + strangers

    found = measure("utk", keep, kind, Plan({Section.GROUPS}), **settings)
    assert len(found.groups) == 7 * 3
    return {(row.group, row.gallery): row.fpir for row in found.groups}


@pytest.mark.parametrize("kind", RECOMMENDED)
def test_the_bound_holds_for_every_group(measure, kind):
    assert breaches(strangers_by_group(measure, kind), PROMISED[kind]) == {}


@pytest.mark.parametrize("kind", RECOMMENDED)
def test_the_bound_holds_in_every_poor_condition(measure, kind):
    def keep(rows):
        photos = first_persons(rows, 12, "gallery")
        return [row for i, row in enumerate(photos) if i % 5 < 3] + first_persons(rows, 50, "stranger")

    found = measure("lfw", keep, kind, Plan(CONDITION_SECTIONS))
    assert len(found.conditions) == 6 * 3
    assert breaches({(row.condition, row.poor): row.fpir for row in found.conditions}, PROMISED[kind]) == {}


@pytest.mark.parametrize("kind", ["descriptor", "pca", "lda"])
def test_the_bound_holds_in_every_mode_and_gallery_size_before_one_camera(measure, kind):
    def keep(rows):
        return first_persons(rows, 16, "gallery") + first_persons(rows, 16, "probe")[::2]

    found = measure("muct", keep, kind, Plan({Section.SIZES}))
    assert breaches({(row.size, row.mode): row.fpir for row in found.open_set}, PROMISED[kind]) == {}


def test_the_ablation_credits_deblurring_to_shaken_faces_and_alignment_to_masked_ones(measure):
    def keep(rows):
        photos = first_persons(rows, 15, "gallery")[::5] + first_persons(rows, 15, "probe")
        return photos + first_persons(rows, 30, "stranger")

    steps = list(measure("lfw", keep, "sface", Plan({Section.SECOND_LOOK})).second_look.values())
    bottom_up, mirror, deblurring, alignment, *_ = steps
    assert deblurring["motion"] > mirror["motion"] + 8
    assert alignment["mask"] > max(bottom_up["mask"], deblurring["mask"])


def test_a_service_that_breaks_the_bound_is_caught(measure):
    assert "all" in breaches(strangers_by_group(measure, "sface", false_match_rate=0.1), PROMISED["sface"])


def test_one_broken_case_is_caught_although_its_interval_reaches_the_bound():
    broken = rate([(f"p{person}", person < 3) for person in range(16) for _ in range(10)])
    sound = rate([(f"p{person}", False) for person in range(5000)])
    assert (broken.low < 1, broken.percent) == (True, 18.75)
    assert breaches({"broken": broken, "sound": sound}, 0.01) == {"broken": "30 of 160"}


def readme_figures(kind):
    """The row of the table under "Which features" that starts with these features, by column."""
    section = README.read_text(encoding="utf-8").split("## Which features")[1].split("\n## ")[0]
    lines = [line.strip("| ").split("|") for line in section.splitlines() if line.startswith("|")]
    header, *rows = ([cell.strip(" `*") for cell in line] for line in lines)
    (row,) = (row for row in rows if row[0].startswith(kind))

    def figure(column):
        (cell,) = (cell for title, cell in zip(header, row, strict=True) if column in title)
        return float(re.search(r"\d+(\.\d+)?", cell)[0])

    return {name: figure(name) for name in ("Five photos each", "One photo each", "Poor photos", "Strangers named")}


@pytest.mark.parametrize("kind", RECOMMENDED)
def test_the_readmes_figures_are_those_of_lfw(measure, kind):
    def keep(rows):
        """Every enrolled person, and enough strangers for the tolerance."""
        return [row for row in rows if row["role"] in ("gallery", "probe")] + first_persons(rows, 300, "stranger")

    claimed = readme_figures(kind)
    found = measure("lfw", keep, kind, Plan({Section.ONE_PHOTO, Section.POOR_PROBES}, poor_strangers=0))
    measured = {
        "Five photos each": found.all_photos.named,
        "One photo each": found.one_photo.named,
        "Poor photos": found.poor_named,
        "Strangers named": found.all_photos.fpir.percent,
    }
    assert measured == pytest.approx(claimed, abs=TOLERANCE)
