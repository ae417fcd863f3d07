"""What `mixture` does for poor faces: the second look, and detections that a person confirms."""

from dataclasses import replace

import numpy as np
import pytest
from numpy.testing import assert_allclose

from markovface.core.domain import FeatureKind, Mode, quietly
from markovface.core.parallel import each
from markovface.core.settings import Settings
from markovface.pipeline.confirming import identify_all
from markovface.pipeline.engine import build_engine
from markovface.pipeline.finder import Findings
from markovface.pipeline.fitting import unaligned_face
from markovface.pipeline.index import MemoryIndex
from markovface.pipeline.search import Query, search
from markovface.research.datasets import read_manifest
from markovface.research.evaluation.experiment import Probe
from markovface.research.evaluation.photos import PhotoReader
from markovface.research.evaluation.subjects import Gallery, enroll
from markovface.vision.asm.halves import LOWER, UPPER, Half
from markovface.vision.detection.base import Detection
from markovface.vision.features.sface import SFaceFeatures
from markovface.vision.geometry import landmarks
from markovface.vision.imaging.degradation import Degradation
from markovface.vision.imaging.frame import Frame
from markovface.vision.models import ModelStore

PERSONS = 40


class Site:
    """Some of LFW's persons, enrolled with one kind of features."""

    def __init__(self, kind, data_sets, model_dir):
        self.engine = build_engine(ModelStore.open(None, model_dir, 2), Settings(), kind)
        self.reader, rows = PhotoReader(self.engine.finder), read_manifest(data_sets / "lfw" / "manifest.csv")
        persons = sorted({row.person for row in rows if row.role == "gallery"})[:PERSONS]
        photos, self.probes = ([r for r in rows if r.person in persons and r.role == x] for x in ("gallery", "probe"))
        self.gallery, _ = enroll(photos, self.reader.clean, self.engine, quietly, "")
        each(self.reader.clean, self.probes)

    def poor(self, effect, strength, row):
        return Probe.observe(self.reader.poor(Degradation((effect,), strength), row), self.engine)

    def identify_all(self, findings, gallery=None, **query):
        gallery = gallery or self.gallery
        return identify_all(findings, self.engine, gallery.index, gallery.model_of, Query(**query))


class Thinned(MemoryIndex):
    """Claims to be approximate, as a walk of pgvector's graph is."""

    def nearest(self, vector, count, effort=0):
        return super().nearest(vector, count, effort)._replace(thinning=1.0)


def doubtful_probe(site):
    """A shaken photo that is only just no match in `bottom_up`."""
    for probe in (site.poor("motion", 0.6, row) for row in site.probes):
        found = probe.reading.automatic and probe.identify(site.gallery, Query(Mode.BOTTOM_UP))
        if found and 0.01 < found.candidates[0].stranger_rate < 0.2:
            return probe
    raise AssertionError


@pytest.fixture(scope="module")
def neural(data_sets, model_dir):
    return Site(FeatureKind.SFACE, data_sets, model_dir)


@pytest.fixture(scope="module")
def linear(data_sets, model_dir):
    return Site(FeatureKind.DESCRIPTOR, data_sets, model_dir)


@pytest.fixture(params=["neural", "linear"])
def site(request):
    return request.getfixturevalue(request.param)


@pytest.mark.parametrize(("effect", "points"), [("mask", UPPER), ("sunglasses", LOWER)])
def test_half_a_face_tells_a_d_asm_where_the_covered_half_belongs(neural, effect, points):
    prior, errors = neural.engine.learner.prior, []
    for row in neural.probes[::3]:
        true, poor = neural.reader.clean(row).automatic, neural.poor(effect, 0.8, row).reading.face
        if true and poor:
            model = prior.assemble(neural.gallery.subjects[row.person].model.parts)
            frame = Frame(poor.marks.frame.picture, true.frame.to_image)
            shapes = [asm.search(frame, model.shape.mean) for asm in (Half.of(prior, points)(model), model)]
            errors.append([np.linalg.norm((x - true.shape)[landmarks.FIVE], axis=1).mean() for x in shapes])
    half, whole = np.mean(errors, axis=0)
    assert half < min(whole, 0.07)


@pytest.mark.parametrize(("effect", "gain"), [("motion", 10), ("mask", 3), ("sunglasses", 3)])
def test_the_second_look_names_more_poor_faces_and_no_stranger(neural, effect, gain):
    def searches(row):
        probe, without = neural.poor(effect, 0.6, row), Gallery(neural.gallery.others(row.person))
        named = (probe.search(neural.gallery, Query(mode)).named_rightly for mode in (Mode.BOTTOM_UP, Mode.MIXTURE))
        return *named, probe.search(without).accepted

    bottom_up, mixture, strangers = np.sum(each(searches, neural.probes), axis=0)
    assert (mixture - bottom_up >= gain, strangers) == (True, 0), (bottom_up, mixture)


def test_the_second_look_is_a_markov_chain_and_leaves_the_papers_alone(neural):
    probe = doubtful_probe(neural)
    found = probe.identify(neural.gallery, Query(shortlist=4)).top_down
    assert len(np.unique(found.chain.distances[:, 0])) == 4, "each person aligns in their own way"
    assert_allclose(found.chain.limit @ found.chain.transition, found.chain.limit, atol=1e-9)
    look = neural.engine.recognizer.second_look
    blind = replace(look, fusions=[replace(one, weights=one.weights * [1, 0, 1, 1]) for one in look.fusions])
    shortlist = search(probe.observation.features, neural.gallery.index, look.scorer, Query())
    without = blind.rerank(probe.reading.face.marks, shortlist, neural.gallery.model_of, Query(shortlist=4))
    assert (found.scores - without.scores)[found.chain.limit.argmin()] < -0.05, "π counts"

    paper = probe.identify(neural.gallery, Query(Mode.PAPER, 4)).top_down
    assert paper.scores.tolist() == shortlist.scores.values[:4].tolist()


def test_the_second_look_keeps_the_margin_of_an_approximate_search(neural):
    probe, look, gallery = doubtful_probe(neural), neural.engine.recognizer.second_look, neural.gallery
    exact = search(probe.observation.features, gallery.index, look.scorer, Query())
    rough = search(exact.face, Thinned(gallery.index.entries), look.scorer, Query())
    first, second = (
        look.rerank(probe.reading.face.marks, s, gallery.model_of, Query(shortlist=2)) for s in (exact, rough)
    )
    assert first.scores - second.scores == pytest.approx([0.5, 0.5])


def test_a_person_with_only_profiles_gains_nothing_from_the_top_down_pass(site):
    probe, learner = doubtful_probe(site), site.engine.learner

    def shapeless(entry):
        samples = site.gallery.subjects[entry.id].samples
        return learner.learn_from(*(learner.contribution_of(one.features, one.shape, None) for one in samples)).model

    def least_rate(model_of, mode):
        found = site.engine.identify(probe.reading.face, site.gallery.index, model_of, Query(mode))
        return min(candidate.stranger_rate for candidate in found.candidates)

    bottom_up = least_rate(shapeless, Mode.BOTTOM_UP)
    assert least_rate(shapeless, Mode.MIXTURE) == bottom_up != least_rate(site.gallery.model_of, Mode.MIXTURE)


def test_no_pass_is_spent_on_a_clear_face_or_a_sure_match(neural, monkeypatch):
    looks, real = [], SFaceFeatures.embed_together
    monkeypatch.setattr(SFaceFeatures, "embed_together", lambda *call: looks.append(1) or real(*call))
    for row in neural.probes:
        Probe.observe(neural.reader.clean(row), neural.engine).search(Gallery(neural.gallery.others(row.person)))
    assert len(looks) <= 0.05 * len(neural.probes)

    def is_looked_at(row):
        looks.clear()
        probe = neural.poor("motion", 0.4, row)
        probe.search(neural.gallery)
        return probe.identify(neural.gallery, Query(Mode.BOTTOM_UP)).candidates[0].stranger_rate, bool(looks)

    rates, looked = map(np.array, zip(*map(is_looked_at, neural.probes[:40]), strict=True))
    assert (set(looked[rates < 1e-7]), set(looked[(rates > 1e-4) & (rates < 0.5)])) == ({False}, {True})


def test_a_doubtful_detection_stands_only_as_an_enrolled_person_in_mixture(site):
    row = next(
        r
        for r in site.probes
        if Probe.observe(site.reader.clean(r), site.engine).search(site.gallery).confidence > 0.999
    )
    sure = site.reader.clean(row).face
    doubtful = unaligned_face(row.load(), Detection(sure.place, 1.0), site.engine.finder.general.mean)
    ((face, answer),) = site.identify_all(Findings([], [doubtful, doubtful]))
    assert (answer.match.entry.id, face.box.overlap(sure.box) > 0.8) == (row.person, True)

    for mode in (Mode.BOTTOM_UP, Mode.PAPER):
        assert site.identify_all(Findings([], [doubtful]), mode=mode) == []
    for gallery in (Gallery(site.gallery.others(row.person)), Gallery([])):
        assert site.identify_all(Findings([], [doubtful]), gallery) == []
    just = 1.5 * answer.match.stranger_rate
    counts = [len(site.identify_all(Findings([], [doubtful] * n), false_match_rate=just)) for n in (1, 2)]
    assert counts == [1, 0], "doubtful detections share the rate"
    assert [face for face, _ in site.identify_all(Findings([sure], [doubtful]))] == [sure]


def test_persons_confirm_faces_in_the_dark_that_have_no_shape(linear):
    def named(row):
        probe = linear.poor("night", 0.8, row)
        return [] if probe.reading.automatic else [probe.search(linear.gallery, Query(mode)) for mode in Mode]

    mixture, paper, bottom_up = zip(*filter(None, each(named, linear.probes)), strict=True)
    assert not any(one.accepted for one in (*paper, *bottom_up))
    assert sum(one.accepted for one in mixture) == sum(one.named_rightly for one in mixture) > 0


def test_no_person_confirms_a_thing(site, data_sets):
    def counts(row):
        doubtful = site.engine.finder.look(row.load()).doubtful
        return len(doubtful), len(site.identify_all(Findings([], doubtful)))

    things = [row for row in read_manifest(data_sets / "caltech" / "manifest.csv") if row.role == "probe"]
    tried, confirmed = np.sum(each(counts, things), axis=0)
    assert (tried > 10, confirmed) == (True, 0)
