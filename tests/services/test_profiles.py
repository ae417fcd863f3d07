"""Samples by orientation: `sface` enrolls profiles, and other features still open what it has stored."""

from dataclasses import replace

import numpy as np
import pytest

from markovface.core.domain import FeatureKind, quietly
from markovface.research.datasets import indices_by, read_manifest
from markovface.services.rebuild import rebuild
from markovface.vision.imaging.decode import decode
from markovface.vision.imaging.degradation import Degradation
from markovface.vision.matching.pooling import pool
from markovface.vision.quality import TURN
from tests.conftest import serving
from tests.faces import face, named, orl, problem, send_enroll, services_of
from tests.services.test_transfer import everything, exported, imported

pytestmark = pytest.mark.storage


@pytest.fixture(scope="module")
def heads(data_sets):
    """For each of Pointing'04's test persons, their level photos by yaw: one from each sitting."""
    rows = [r for r in read_manifest(data_sets / "pointing04" / "manifest.csv") if r.role == "probe" and r.pitch == 0]
    persons = ([rows[i] for i in own] for own in indices_by(row.person for row in rows).values())
    return [{row.yaw: [r.path.read_bytes() for r in own if r.yaw == row.yaw] for row in own} for own in persons]


def enrolled(client, name, *photos, **form):
    reply = send_enroll(client, name, [(f"{number}.jpg", photo) for number, photo in enumerate(photos)], **form)
    assert reply.status_code == 201, reply.text
    return reply.json()


def test_a_profile_joins_its_person_and_brings_their_other_profiles_nearer(sface, heads):
    def distances():
        found = [[face(sface, own[yaw][1])["candidates"][0] for yaw in (90, -90, 0)] for own in heads]
        assert [{one["name"] for one in own} for own in found] == [{"0"}, {"1"}, {"2"}]
        return np.mean([[one["distance"] for one in own] for own in found], axis=0)

    for name, own in enumerate(heads):
        enrolled(sface, str(name), own[0][0], own[15][0], own[-15][0])
    before = distances()
    for name, own in enumerate(heads):
        (sample,) = enrolled(sface, str(name), own[90][0])["samples"]
        assert "turned" in sample["quality"]["problems"]
    same_side, other_side, frontal = distances() - before
    assert (same_side < -0.05, other_side < -0.03, frontal < 0.01) == (True, True, True), (
        same_side,
        other_side,
        frontal,
    )

    (refusal,) = problem(send_enroll(sface, "0", [("a.jpg", heads[1][-90][0])]), 422, "enrollment_refused")["errors"]
    assert refusal["code"] == "different_person"


def test_a_person_may_have_only_profiles_and_a_profile_may_be_the_reference(sface, heads):
    reply, *_ = [enrolled(sface, str(name), own[90][0]) for name, own in enumerate(heads)]
    sample = sface.get(f"/persons/{reply['person']['id']}/samples/{reply['samples'][0]['id']}").json()
    assert (len(sample["landmarks"]), sum(map(bool, sample["landmarks"]))) == (76, 5)
    assert [named(sface, own[90][1]) for own in heads] in (["0", "1", "2"], [None, "1", "2"])
    assert [named(sface, orl(person, 1)) for person in (1, 2, 3)] == [None] * 3
    for mode in ("mixture", "paper"):
        assert face(sface, heads[0][0][1], mode=mode)["landmarks"], "their D-ASMs are the prior's"
    verdicts = (sface.post("/verify", files={"image": own[90][1], "reference": heads[1][90][0]}) for own in heads)
    assert [verdict.json()["match"] for verdict in verdicts] == [False, True, False]


def test_profiles_survive_an_export_and_a_change_of_features(tmp_path, model_dir, heads):
    with serving(tmp_path / "first", features="sface", model_dir=model_dir) as first:
        enrolled(first, "Ada", heads[0][0][0], heads[0][15][0], heads[0][90][0])
        enrolled(first, "Bob", heads[1][90][0])
        file, before = exported(first), everything(first)
    with serving(tmp_path / "second", model_dir=model_dir) as second:
        services = services_of(second)
        rebuild(services.database, services.engines, FeatureKind.DESCRIPTOR, quietly, chosen=True)
        assert imported(second, tmp_path, file).samples == 4
        assert [named(second, own[0][1]) for own in heads] in (["Ada", None, None], ["Ada", "Bob", None])
        rebuild(services.database, services.engines, FeatureKind.SFACE, quietly)
        assert everything(second) == before
        assert named(second, heads[1][90][1]) == "Bob"


@pytest.mark.parametrize("settings", [{"features": "descriptor"}, {"features": "sface", "detector": "haar"}])
def test_without_yunets_points_a_profile_is_refused(tmp_path, model_dir, heads, settings):
    with serving(tmp_path, model_dir=model_dir, **settings) as client:
        refused = problem(send_enroll(client, "Ada", [("a.jpg", heads[0][90][0])]), 422, "enrollment_refused")
    assert refused["errors"][0]["code"] == "face_not_aligned"


def test_a_frontal_face_that_no_shape_fits_is_still_refused(sface, finder):
    def masked(person):
        picture = decode(orl(person, 1))
        pixels, place = np.dstack([picture.grey] * 3), finder.find(picture)[0].place
        return Degradation(("mask",), 1).apply(pixels, place, np.random.default_rng(0))

    photo = next(photo for photo in map(masked, range(1, 41)) if not face(sface, photo, "/detect")["landmarks"])
    refused = problem(send_enroll(sface, "Ada", [("a.jpg", photo)], force="true"), 422, "enrollment_refused")
    assert refused["errors"][0]["code"] == "face_not_aligned"


def test_many_frontal_samples_do_not_drown_a_profile(engine):
    frontal, other = (engine.observe(engine.finder.find(decode(orl(n, 1)))[0]).features for n in (1, 2))
    profile = replace(other, traits=np.where(np.arange(len(other.traits)) == TURN, 0.9, other.traits))
    assert len(pool([frontal] * 3, pooled=True).templates) == len(pool([profile], pooled=True).templates) == 1
    few, many = (pool([*[frontal] * count, profile], pooled=True).templates @ profile.vector for count in (10, 600))
    assert many[1] == pytest.approx(few[1], abs=0.02)
    assert many[0] < few[0] < few[1] - 0.1
