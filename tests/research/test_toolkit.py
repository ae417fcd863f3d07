"""The toolkit, against the product's own results and against slow, obvious versions."""

import numpy as np
import pytest

from markovface import InputError
from markovface.pipeline.fitting import aligned_face
from markovface.research.toolkit import DASM, GPASM, P2DHMM, face_observations, pose_scores, solve_chain
from markovface.vision.imaging.picture import Picture
from markovface.vision.pose.observations import look_at
from tests.faces import group_photo, no_face, opened, orl


def image(person, number):
    return np.asarray(opened(orl(person, number)))


def error(shape, truth):
    """In pupil distances."""
    return np.linalg.norm(shape - truth, axis=1).mean() / np.linalg.norm(truth[31] - truth[36])


FACE = image(2, 6)
SHAPE = np.random.default_rng(0).uniform(20, 80, (76, 2))
GRIDS = np.random.default_rng(0).normal(size=(3, 8, 9, 2))


@pytest.fixture(scope="module")
def general():
    return GPASM.shipped()


def test_the_shipped_model_fits_as_the_service_does(general, finder):
    (face,) = finder.find(Picture(FACE))
    assert np.array_equal(general.fit(FACE), face.marks.points)
    assert np.array_equal(general.fit(np.dstack([FACE] * 3)[..., ::-1]), face.marks.points)
    assert error(general.fit(FACE, start=face.marks.points * 1.1 - 2), face.marks.points) < 0.03


def test_a_box_chooses_the_face(general):
    pair = np.asarray(opened(group_photo(orl(2, 6), orl(20, 1), zooms=[2, 1.3])))
    assert general.fit(pair)[:, 0].max() < 260 < general.fit(pair, box=(335, 85, 110, 130))[:, 0].min()


def test_complete_keeps_the_given_points(general):
    truth, given = general.fit(FACE), np.full((76, 2), np.nan)
    given[[31, 36]] = truth[[31, 36]]
    found = general.complete(FACE, given)
    assert found[[31, 36]] == pytest.approx(truth[[31, 36]])
    assert error(found, truth) < 0.05


def test_a_trained_model_learns_its_own_labels_and_fits_new_persons(general):
    """The labels have a longer chin than the shipped model gives, and some hidden points."""

    def label(pixels):
        shape = general.fit(pixels)
        shape[7, 1] += 5
        return shape

    images = [image(person, 1) for person in range(1, 31)]
    shapes = np.array([label(pixels) for pixels in images])
    shapes[::5, :3] = np.nan
    model = GPASM.from_bytes(GPASM.train(images, shapes).to_bytes())
    others = [image(person, 1) for person in range(31, 41)]
    fits, truths = (np.array([fit(pixels) for pixels in others]) for fit in (model.fit, label))
    assert np.mean(list(map(error, fits, truths))) < 0.08
    assert abs((fits - truths)[:, 7, 1].mean()) < 2


def test_a_dasm_is_the_one_that_enrollment_trains(general, engine):
    images = [image(2, number) for number in (1, 2, 3)]
    faces = [engine.finder.find(Picture(pixels))[0] for pixels in images]
    shapes = [face.marks.points for face in faces]
    framed = [
        aligned_face(engine.finder.general.framed(Picture(pixels), shape))
        for pixels, shape in zip(images, shapes, strict=True)
    ]
    enrolled = engine.learner.learn_from(*(engine.study(face).contribution for face in framed)).model.parts
    model = DASM.train(images, shapes)
    assert model.parts.templates == pytest.approx(enrolled.templates, abs=1e-3)
    assert model.parts.shape.mean == pytest.approx(enrolled.shape.mean)

    fitted = model.fit(FACE)
    assert 0 < error(fitted, general.fit(FACE)) < 0.06
    assert error(model.fit(FACE, start=fitted + 1.5), fitted) < 0.02
    assert np.array_equal(DASM.from_bytes(model.to_bytes()).fit(FACE), fitted)


@pytest.mark.parametrize("sharpness", [None, 4])
def test_the_limit_is_where_the_chain_ends_up(sharpness):
    chain = solve_chain([0.5, 0.4, 0.9], [[0.1, 0.7, 0.9], [0.3, 0.5, 0.8], [0.4, 0.6, 0.7]], sharpness=sharpness)
    assert chain.limit == pytest.approx(chain.initial @ np.linalg.matrix_power(chain.transition, 2000))
    assert (chain.initial.argmax(), chain.limit.argmax(), chain.combined_distances.argmin()) == (1, 0, 0)
    assert solve_chain([3], [[2]], sharpness=sharpness).limit == pytest.approx([1])


def test_an_hmm_scores_its_own_kind_higher():
    rng = np.random.default_rng(0)
    ramp = np.broadcast_to(np.linspace(-2, 2, 10)[:, None], (9, 10, 1))
    rising, falling = (P2DHMM.train(sign * ramp + rng.normal(0, 0.3, (6, 9, 10, 2)), components=2) for sign in (1, -1))
    probe = ramp + rng.normal(0, 0.3, (9, 10, 2))
    assert rising.score(probe) > falling.score(probe) + 100
    assert P2DHMM.from_bytes(rising.to_bytes()).score(probe) == rising.score(probe)
    assert np.isfinite(P2DHMM.train(GRIDS[:1, :7, :7]).score(GRIDS[1]))


def test_pose_scores_are_those_behind_the_service_s_pose(store, finder):
    (face,) = finder.find(picture := Picture(FACE))
    scores = pose_scores(FACE)
    assert scores - scores.mean() == pytest.approx(store.pose().outputs(look_at(picture, face.place))[:9], abs=0.01)
    assert (scores.argmax(), pose_scores(FACE, rich=False).shape) == (4, (9,))
    assert [face_observations(FACE, rich=rich).shape for rich in (True, False)] == [(15, 15, 14), (15, 15, 4)]


MISTAKES = {
    "not float64": lambda g: g.fit(FACE / 255),
    r"shape \(3, 112, 92\)": lambda g: g.fit(np.stack([FACE] * 3)),
    "must be uint8": lambda g: g.fit("face.jpg"),
    "No face": lambda g: g.fit(np.asarray(opened(no_face()))),
    r"\(4,\), not \(3,\)": lambda g: g.fit(FACE, box=(1, 2, 3)),
    "in the 92x112 image": lambda g: g.fit(FACE, box=(200, 0, 50, 50)),
    "either `box` or `start`": lambda g: g.fit(FACE, box=(0, 0, 50, 50), start=SHAPE),
    r"\(76, 2\), not \(68, 2\)": lambda g: g.fit(FACE, start=SHAPE[:68]),
    "at least two points": lambda g: g.complete(FACE, SHAPE * np.nan),
    "pixels of its 92x112": lambda g: g.complete(FACE, SHAPE / 100),
    r"`shapes\[1\]` must be x, y": lambda _: DASM.train([FACE] * 2, [SHAPE, SHAPE + 500]),
    "`images` has 2 and `shapes` 1": lambda _: DASM.train([FACE] * 2, [SHAPE]),
    r"`images\[0\]` must be": lambda _: DASM.train(FACE, SHAPE),
    "at least 1": lambda _: DASM.train([], []),
    "at least 30": lambda _: GPASM.train([FACE] * 29, [SHAPE] * 29),
    "Point 0 is NaN": lambda _: GPASM.train([FACE] * 30, [np.r_[[[np.nan, 1]], SHAPE[1:]]] * 30),
    r"\(2, 2\), not \(2, 3\)": lambda _: solve_chain([1, 2], np.ones((2, 3))),
    r"not \(0,\)": lambda _: solve_chain([], []),
    "must be numbers": lambda _: solve_chain([1, 2], [[1, 2], [1]]),
    "negative": lambda _: solve_chain([-1], [[1]]),
    "NaN": lambda _: solve_chain([1], [[np.nan]]),
    "positive": lambda _: solve_chain([1], [[1]], sharpness=0),
    r"\(n, rows, columns, d\)": lambda _: P2DHMM.train(GRIDS[0]),
    "at least 7 rows": lambda _: P2DHMM.train(GRIDS[:, :6]),
    "Value 1 is the same": lambda _: P2DHMM.train(GRIDS * [1, 0]),
    "`components`": lambda _: P2DHMM.train(GRIDS, components=0),
    r"\(rows, columns, 2\)": lambda _: P2DHMM.train(GRIDS).score(np.ones((8, 9, 3))),
}


@pytest.mark.parametrize("words", MISTAKES)
def test_a_wrong_array_is_named(general, words):
    with pytest.raises(InputError, match=words):
        MISTAKES[words](general)
