"""`markovface evaluate`: what it counts, and what it writes."""

import json
import re
from pathlib import Path

import pytest

from markovface.core.domain import FeatureKind
from markovface.core.settings import Settings
from markovface.pipeline.observation import Observer
from markovface.research.datasets import Row
from markovface.research.evaluation.conditions import CONDITIONS
from markovface.research.evaluation.experiment import Search
from markovface.research.evaluation.face_set import load_face_set
from markovface.research.evaluation.plan import USUAL_SECTIONS, Plan, Section
from markovface.research.evaluation.quality import rejection
from markovface.research.evaluation.rates import rate
from markovface.research.evaluation.report import write_report
from markovface.research.evaluation.run import evaluate
from markovface.research.evaluation.sweeps import sweeps_in
from tests.faces import enroll, named, no_face, orl
from tests.research.subsets import first_persons, subset
from tests.server import run

DESCRIPTOR = FeatureKind.DESCRIPTOR


def orl_set(folder, rows):
    """`rows` are an ORL person, a photo's number, a role and a group."""
    lines = ["path,person,role,group"]
    for person, number, role, group in rows:
        (folder / f"{person}-{number}.pgm").write_bytes(orl(person, number))
        lines.append(f"{person}-{number}.pgm,s{person},{role},{group}")
    (folder / "manifest.csv").write_text("\n".join(lines))
    return load_face_set(folder)


def office_set(folder, persons, strangers):
    """Three gallery photos and two probes of each person, and one photo of each stranger."""
    rows = [(p, n, "gallery" if n <= 3 else "probe", "") for p in persons for n in range(1, 6)]
    return orl_set(folder, rows + [(p, 1, "stranger", "") for p in strangers])


def test_evaluate_a_folder_of_persons(tmp_path):
    folder = tmp_path / "<my> photos"
    for person, count in ((2, 6), (3, 6), (4, 5), (5, 1)):
        (folder / f"s{person}").mkdir(parents=True)
        for number in range(1, count + 1):
            (folder / f"s{person}" / f"{number}.PGM").write_bytes(orl(person, number))
    (folder / "s4" / "6.png").write_bytes(no_face())
    (folder / "s2" / ".DS_Store").write_bytes(b"x")

    done = run("evaluate", folder, "--output", tmp_path / "out", "--features", "descriptor", data_dir=tmp_path / "none")
    assert done.returncode == 0, done.stderr
    results = json.loads((tmp_path / "out" / "results.json").read_text())
    assert [results[key] for key in ("persons", "probes", "stranger_photos", "detection_failures")] == [3, 9, 1, 1]
    descriptor = results["features"]["descriptor"]
    assert descriptor["rank_curves"]["mixture"][0] == 88.9, "the photo without a face is a miss"
    assert {row["size"] for row in descriptor["open_set"]} == {1, 3}
    for row in descriptor["open_set"]:
        assert row["fpir"]["percent"] == 0 < row["fpir"]["high"]
        assert row["fnir"]["low"] < 11.11 <= row["fnir"]["percent"] < row["fnir"]["high"]
    strangers = {(row["gallery"], row["fpir"]["searches"]) for row in descriptor["fixed"]}
    assert strangers == {("whole", 1), ("every second person", 4)}
    assert descriptor["enrollment"]["own_refused"]["searches"] == 8
    assert descriptor["conditions"] == []

    page, markdown = ((tmp_path / "out" / name).read_text() for name in ("report.html", "tables.md"))
    assert "&lt;my&gt; photos" in page
    assert "<my>" not in page
    images = re.findall(r'src="(.+?)"', page)
    assert images == ["open-set.png", "ranks.png"]
    assert all((tmp_path / "out" / image).stat().st_size for image in images)
    assert re.findall("<h2>(.+)</h2>", page) == re.findall("^## (.+)", markdown, re.MULTILINE)
    assert "| `descriptor` | whole | `mixture` | 0.01 | 88.9 |" in markdown


@pytest.mark.parametrize(("section", "cause"), [("everything", ", ".join(Section)), ("pose", "no photos for")])
def test_a_section_that_cannot_be_run_is_one_line_that_names_the_cause(tmp_path, section, cause):
    office_set(tmp_path, [2], [])
    done = run("evaluate", tmp_path, "--output", tmp_path, "--only", section, data_dir=tmp_path, features="descriptor")
    assert done.returncode == 1
    assert re.fullmatch(f"Error: .*{cause}.*\n", done.stderr)


def test_the_counts_are_those_of_the_service(client, tmp_path):
    persons, strangers = range(1, 9), range(9, 17)
    faces = office_set(tmp_path, persons, strangers)
    one = evaluate(faces, Settings(), [DESCRIPTOR], Plan({Section.ONE_PHOTO})).features[DESCRIPTOR].one_photo
    for person in persons:
        enroll(client, person, [1])
    assert one.fnir.events == sum(named(client, orl(p, n)) != f"s{p}" for p in persons for n in (4, 5))
    assert one.fpir.events == sum(named(client, orl(p, 1)) is not None for p in strangers)


def test_each_photo_is_observed_once_in_each_condition(tmp_path, monkeypatch):
    faces, observed, observe = office_set(tmp_path, [2, 3, 4], [5, 7, 11]), [], Observer.observe
    monkeypatch.setattr(Observer, "observe", lambda self, face: observed.append(1) or observe(self, face))
    results = evaluate(faces, Settings(), [DESCRIPTOR], Plan(set(Section), poor_strangers=2))
    assert len(observed) <= 18 + 17 * len(CONDITIONS)

    features = results.features[DESCRIPTOR]
    rows = {(row.condition, row.poor): row for row in features.conditions}
    assert set(rows) == {(name, poor) for name in CONDITIONS for poor in ("probes", "both", "one of ten")}
    for (_, poor), row in rows.items():
        if poor == "one of ten":
            assert row.fnir is None
        else:
            assert (row.fnir.searches, row.fpir.searches) == (6, 2)
    assert features.poor_named < features.all_photos.named
    assert "## Quality" in write_report(results, tmp_path).with_name("tables.md").read_text()

    alone = evaluate(faces, Settings(), [DESCRIPTOR], Plan({Section.POOR_PROBES}, poor_strangers=2))
    assert alone.features[DESCRIPTOR].conditions == [row for row in features.conditions if row.poor == "probes"]


def test_a_set_with_only_strangers_to_search_is_reported_under_each_word(tmp_path):
    groups = {p: f"{'odd' if p % 2 else 'even'} {'a|<b>' if p <= 3 else 'late'}" for p in range(1, 21)}
    faces = orl_set(tmp_path, [(p, 1, "gallery" if p <= 2 else "stranger", group) for p, group in groups.items()])
    results = evaluate(faces, Settings(), [DESCRIPTOR], Plan(USUAL_SECTIONS))

    rows = results.features[DESCRIPTOR].groups
    assert {(row.group, row.gallery): row.fpir.searches for row in rows} == {
        ("a|<b>", "whole"): 1,  # too few for a gallery of their own
        ("late", "whole"): 17,
        ("late", "group alone"): 51,  # too few others to be guests among
        **{(word, "whole"): 9 for word in ("odd", "even")},
        **{(word, gallery): 27 for word in ("odd", "even") for gallery in ("group alone", "guests")},
    }
    assert all(row.fnir is None and row.fpir.percent < 20 for row in rows), "nobody is searched against their own photo"
    page = write_report(results, tmp_path)
    assert "<img" not in page.read_text()
    assert "<b>" not in page.read_text()
    assert r"| a\|\<b> | Whole |" in page.with_name("tables.md").read_text()


def test_an_interval_is_wider_when_the_events_are_all_one_persons():
    together = rate([(f"p{person}", person == 0) for person in range(10) for _ in range(20)])
    spread = rate([(f"p{person}", photo < 2) for person in range(10) for photo in range(20)])
    assert (together.percent, together.events, together.searches) == (spread.percent, 20, 200)
    assert together.low < spread.low < 10 < spread.high < together.high
    assert rate([]) is None


def test_rejection_drops_the_fifth_with_the_lowest_quality():
    clean = [Search("a", True, True, True, quality=0.9)] * 5
    poor = [Search("a", True, True, quality > 0.3, quality=quality) for quality in (0.1, 0.2, 0.3, 0.4, 0.5)]
    unscored = [Search("a", mated=True), Search("b", mated=False, quality=0)]
    found = rejection(clean, [poor + unscored])
    assert (found.searches, found.missed, found.missed_after) == (10, 30, 12.5)


def test_a_sweep_is_one_persons_steady_turn():
    turn = [-60, -30, 0, 30, 60]
    yaws = {"a": [*turn, *turn, 0, 10, 5], "b": [-90, -60, -30], "c": [0, 30, 60], "d": turn[::-1]}
    rows = [Row("set", Path(), person, "probe", yaw) for person, own in yaws.items() for yaw in own]
    found = [(sweep[0].person, [row.yaw for row in sweep]) for sweep in sweeps_in(rows)]
    assert found == [("a", turn), ("a", turn), ("d", turn[::-1])]


def test_sweeps_are_tracked_and_named(data_sets, tmp_path):
    def level_heads(rows):
        return [row for row in rows if row["role"] == "probe" and row["pitch"] == "0"]

    faces = load_face_set(subset(data_sets / "pointing04", tmp_path / "poses", level_heads))
    found = evaluate(faces, Settings(), [DESCRIPTOR], Plan({Section.SWEEPS})).sweeps[DESCRIPTOR]
    assert (found.sweeps, found.one_track, found.named_wrongly) == (3, 3, 0)
    assert found.named_rightly >= 2
    assert found.yaw_error < min(10, found.frame_yaw_error)


def test_the_papers_table_1_and_ranks_on_muct(data_sets, tmp_path):
    muct = subset(data_sets / "muct", tmp_path / "muct", lambda rows: first_persons(rows, 16, "gallery", "probe"))
    options = ("--features", "descriptor", "--features", "pca", "--only", "alignment", "--only", "ranks")
    done = run("evaluate", muct / "manifest.csv", "--output", tmp_path, *options, data_dir=tmp_path)
    assert done.returncode == 0, done.stderr
    results = json.loads((tmp_path / "results.json").read_text())

    table = results["alignment"]
    assert table["D-ASM-S"]["AllErr"] < table["GP-ASM-A"]["AllErr"] < min(3.6, table["D-ASM-O"]["AllErr"])
    assert table["D-ASM-S"]["RecErr"] < table["D-ASM-O"]["RecErr"]
    assert results["features"]["descriptor"]["rank_curves"]["mixture"][0] >= 98
    pca = results["features"]["pca"]["rank_curves"]
    assert pca["mixture"][0] > pca["GP-ASM"][0] + 5
