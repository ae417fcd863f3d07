"""Quality, the reasons for no match, and the model of strangers. tests/research measures the bound on whole sets."""

import numpy as np
import pytest
from PIL import ImageEnhance, ImageFilter
from scipy.special import ndtr

from markovface.vision.imaging.decode import decode
from markovface.vision.imaging.degradation import Degradation
from markovface.vision.matching.calibration import RATE_SCORES, significance_at
from markovface.vision.matching.strangers import RIVALS, best_of, mean_of_rivals
from tests.conftest import ENROLLED, serving
from tests.faces import enroll, face, faces, group_photo, named, opened, orl, saved, send_enroll
from tests.videos import encoded, scene


@pytest.fixture(scope="module")
def degraded(finder):
    def apply(person, number, *effects, strength=0.5):
        picture = decode(saved(opened(group_photo(orl(person, number))).convert("RGB")))
        place, rng = finder.find(picture)[0].place, np.random.default_rng(person)
        return Degradation(effects, strength, 1).apply(picture.pixels, place, rng)

    return apply


@pytest.mark.parametrize("size", [1, 7, 300])
def test_the_best_of_many_strangers_agrees_with_a_simulation(size):
    best = np.random.default_rng(0).standard_normal((20_000, size)).max(axis=1)
    for score in np.quantile(best, [0.5, 0.9, 0.99]):
        assert ndtr(-best_of(score, size)) == pytest.approx(np.mean(best > score), rel=0.15)
    assert best_of(np.array([-50, 12, 50]), 10**6)[1] == pytest.approx(10.79, abs=0.01)


@pytest.mark.parametrize("count", [1, 2, RIVALS + 1, 14])
def test_rivals_are_the_nearest_others(count):
    cosines = np.random.default_rng(count).random(count)
    wanted = [np.delete(cosines, i)[:RIVALS].sum() / max(1, min(RIVALS, count - 1)) for i in range(count)]
    assert mean_of_rivals(cosines) == pytest.approx(wanted)


def test_significance_meets_each_threshold_and_assumes_no_thinner_tail_beyond():
    thresholds = np.array([2.0, 2.5, 2.6])
    assert significance_at(thresholds, thresholds) == pytest.approx(RATE_SCORES)
    assert significance_at(np.array([4.6]), thresholds, least_stride=1) == pytest.approx(RATE_SCORES[-1] + 2)


def test_each_problem_is_named_and_lowers_the_score(office, degraded):
    wall = opened(group_photo(orl(2, 6)))
    poor = {
        "small": degraded(2, 6, "small"),
        "blurred": saved(wall.filter(ImageFilter.GaussianBlur(3))),
        "dark": saved(ImageEnhance.Brightness(wall).enhance(0.12)),
        "covered": degraded(2, 6, "sunglasses"),
        "cut_off": saved(wall.crop((0, 0, 168, 300))),
    }
    clean = face(office, saved(wall))["quality"]
    assert (clean["problems"], clean["score"] > 0.8) == ([], True)
    for name, photo in poor.items():
        (found,) = faces(office, photo) or pytest.fail(name)
        quality = found["quality"]
        assert (name in quality["problems"], quality["score"] < clean["score"]) == (True, True), name
        assert face(office, photo, "/detect")["quality"] == quality


def test_every_reason(client, degraded):
    def reasons(photo):
        return [found["reason"] for found in faces(client, photo)]

    assert reasons(orl(2, 6)) == ["nobody_enrolled"]
    enroll(client, 2, [1, 2, 3])
    assert reasons(orl(2, 6)) == [None]
    assert reasons(orl(21, 1)) == ["not_alike"]
    assert reasons(degraded(21, 1, "blur", "night", strength=0.4)) == ["low_quality"]
    assert sorted(reasons(group_photo(orl(2, 6), orl(2, 7))), key=str) == [None, "matched_elsewhere"]
    verdict = client.post("/verify", files={"image": orl(21, 1), "reference": orl(2, 1)}).json()
    assert (verdict["match"], verdict["reason"], verdict["stranger_rate"] > 0.01) == (False, "not_alike", True)
    video = encoded([scene((2, 6, 20), (21, 1, 280))] * 5)
    tracks = client.post("/videos/index", files={"video": video}).json()["tracks"]
    assert [track["reason"] for track in tracks] == [None, "not_alike"]


@pytest.mark.parametrize("features", ["descriptor", "sface"])
@pytest.mark.parametrize("others", [0, 10])
def test_of_two_persons_who_are_as_likely_neither_is_named(tmp_path, model_dir, features, others):
    with serving(tmp_path, features=features, model_dir=model_dir) as client:
        for person in ENROLLED[2 : 2 + others]:
            enroll(client, person, [1, 2])
        enroll(client, 2, [1, 3, 5], name="Ada")
        enroll(client, 2, [2, 4, 6], name="her twin")
        for mode in ("mixture", "paper", "bottom_up"):
            found = [face(client, orl(2, number), mode=mode) for number in (7, 8, 9, 10)]
            assert [one["reason"] for one in found] == ["ambiguous"] * 4, mode
        video = encoded([scene((2, number, 20)) for number in (7, 7, 8, 8, 10)])
        assert {t["reason"] for t in client.post("/videos/index", files={"video": video}).json()["tracks"]} == {
            "ambiguous"
        }
        assert [w["code"] for w in enroll(client, 2, [7], name="a third")["warnings"]] == ["similar_to_other_person"]


def test_a_match_is_a_first_candidate_whose_stranger_rate_is_within_the_bound(office):
    found = [face(office, orl(person, 9)) for person in range(1, 25)]
    assert {(one["candidates"][0]["stranger_rate"] <= 0.01, one["match"] is not None) for one in found} == {
        (True, True),
        (False, False),
    }


def test_a_poor_sample_counts_less_in_the_template(client, degraded, engine):
    good, poor = orl(2, 1), degraded(2, 2, "blur", strength=0.6)
    reply = send_enroll(client, "s2", [("good", good), ("poor", poor)], force="true").json()
    scores = [sample["quality"]["score"] for sample in reply["samples"]]
    distances = [face(client, photo, mode="bottom_up")["candidates"][0]["distance"] for photo in (good, poor)]
    assert scores[1] < scores[0] - 0.2
    assert distances[0] < 0.8 * distances[1], "an unweighted mean of two is as far from either"


@pytest.mark.parametrize("effect", ["blur", "sunglasses", "night", "compression", "pixelation"])
def test_a_person_enrolled_from_poor_photos_attracts_no_poor_stranger(client, degraded, effect):
    for person in ENROLLED[1:6]:
        enroll(client, person, [1, 2])
    poor = [(f"{n}.jpg", degraded(1, n, effect, strength=0.3)) for n in (1, 3, 5)]
    send_enroll(client, "poor", poor, force="true").raise_for_status()
    found = [f for person in range(20, 41) for f in faces(client, degraded(person, 1, effect, strength=0.3))]
    assert len(found) > 15
    assert [f["match"] for f in found] == [None] * len(found)


@pytest.mark.parametrize("effect", ["small", "night", "sunglasses"])
def test_a_poor_photo_still_matches_itself(client, degraded, effect):
    """Its look is then as shared as can be, which must not outweigh the likeness."""
    photo = degraded(2, 1, effect, strength=0.3)
    send_enroll(client, "Ada", [("a", photo)]).raise_for_status()
    assert face(client, photo)["candidates"][0]["stranger_rate"] < 1e-6


def test_several_people_forced_under_one_name_attract_no_more_strangers_than_the_bound(client):
    names = []
    for first in range(1, 41, 5):
        for person in range(first, first + 5):
            added = enroll(client, person, [1], name="everybody", force="true")
        names += [named(client, orl(person, 2)) for person in range(1, 41) if not first <= person < first + 5]
        client.delete(f"/persons/{added['person']['id']}").raise_for_status()
    assert len(names) == 280
    assert names.count("everybody") <= 0.01 * len(names)
