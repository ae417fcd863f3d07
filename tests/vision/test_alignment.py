import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose

from markovface.pipeline.fitting import aligned_face
from markovface.pipeline.learning import PersonModel
from markovface.vision.geometry import landmarks
from markovface.vision.geometry.procrustes import mean_shape, to_tangent
from markovface.vision.geometry.similarity import Similarity
from markovface.vision.imaging import channels
from markovface.vision.imaging.decode import decode
from tests.faces import orl

similarities = st.builds(
    Similarity, st.complex_numbers(min_magnitude=0.1, max_magnitude=100), st.complex_numbers(max_magnitude=1000)
)


def aligned(finder, person, number):
    return finder.find(decode(orl(person, number)))[0].alignment


def error(a, b):
    return np.linalg.norm(a - b, axis=1).mean()


@given(similarities)
def test_a_similarity_is_recovered_from_partly_hidden_points(finder, transform):
    moved = transform(finder.general.mean)
    moved[10:60] = np.nan
    found = Similarity.between(finder.general.mean, moved)
    assert_allclose(found.matrix, transform.matrix, atol=1e-6)
    assert_allclose(to_tangent(moved, finder.general.mean)[:10], finder.general.mean[:10], atol=1e-3)


def test_procrustes_recovers_the_shape_behind_noisy_copies(finder):
    rng, shape = np.random.default_rng(0), finder.general.mean
    places = [Similarity(complex(*rng.normal(0, 50, 2)), complex(*rng.normal(0, 99, 2))) for _ in range(200)]
    copies = np.array([place(shape + rng.normal(0, 0.02, shape.shape)) for place in places])
    assert error(mean_shape(copies), shape) < 0.005


def test_the_mean_face_is_its_own_mirror_image(finder):
    assert_allclose(landmarks.mirrored(finder.general.mean), finder.general.mean, atol=1e-6)


def test_equation_2_inverts_equation_1(finder):
    model = finder.general.asm.shape
    parameters = np.random.default_rng(0).normal(size=model.modes.shape[1])
    shape = Similarity(30 + 10j, 5)(model.mean + (model.modes @ parameters).reshape(-1, 2))
    assert_allclose(model.parameters(shape), parameters, atol=0.05)


@pytest.mark.parametrize("step", [2, 4])
def test_channels_add_up_to_the_gradient(step):
    grey = np.random.default_rng(0).integers(0, 256, (12, 12), np.uint8)
    tone = np.sqrt(grey + 4.0)
    gradient = np.zeros((12, 12), complex)
    gradient[1:-1, 1:-1] = tone[1:-1, 2:] - tone[1:-1, :-2] + 1j * (tone[2:, 1:-1] - tone[:-2, 1:-1])
    found = channels.orientation_channels(grey, step)
    assert (found >= 0).all()
    wanted = gradient.reshape(12 // step, step, -1, step).sum((1, 3))
    assert_allclose(found @ np.exp(0.25j * np.pi * np.arange(8)), wanted, atol=1e-4)


def test_a_descriptor_is_the_root_of_normalised_interpolated_cells():
    maps = np.random.default_rng(0).random((20, 20, 8), np.float32)
    cells = (0.75 * maps[5:12:2, 7:14:2] + 0.25 * maps[5:12:2, 8:15:2]).ravel()
    found = channels.descriptors(maps, np.array([[10.25, 8.0]]), 2)
    assert_allclose(found[0], np.sqrt(cells / (cells.sum() + 0.5)), atol=1e-6)


def test_the_solved_gain_finds_the_same_shape_as_the_equations(finder):
    face = aligned(finder, 2, 1)
    free, unlabelled = (finder.general.asm.search(face.frame, face.shape, x) for x in (None, np.full((76, 2), np.nan)))
    assert_allclose(free, unlabelled, atol=1e-4)


def test_the_search_comes_home_from_a_poor_start(finder):
    face = aligned(finder, 2, 1)
    start = Similarity(1.15 * np.exp(0.25j), 0.2 - 0.15j).then(face.frame.to_image)
    assert error(start(finder.general.mean), face.points) > 8
    assert error(finder.general.refine(finder.general.locate(face.frame.picture, start)).points, face.points) < 1


@pytest.mark.parametrize("given_points", [landmarks.PUPILS, list(landmarks.NAMED.values()), list(range(15))])
def test_constrained_search_keeps_the_labels_and_finds_the_rest(finder, given_points):
    face = aligned(finder, 2, 1)
    labels = np.full((76, 2), np.nan)
    labels[given_points] = face.points[given_points]
    completed = finder.general.complete(face.frame.picture, labels).points
    assert_allclose(completed[given_points], labels[given_points], atol=1e-9)
    assert error(completed, face.points) < 1


def test_a_labelled_point_pulls_its_neighbours(finder):
    face = aligned(finder, 2, 1)
    labels = np.full((76, 2), np.nan)
    labels[landmarks.PUPILS] = face.points[landmarks.PUPILS]
    labels[landmarks.CHIN] = face.points[landmarks.CHIN] + [0, -6]
    moved = finder.general.complete(face.frame.picture, labels).points - face.points
    assert (moved[[6, 8], 1] < -3).all()


@pytest.mark.parametrize("photos", [1, 5])
def test_a_d_asm_learns_how_its_person_was_labelled(engine, finder, photos):
    """The jaw is labelled further in than GP-ASM would put it. The person's model must follow, on a new photo."""
    jaw = slice(0, 15)

    def relabelled(face):
        shape = face.shape.copy()
        shape[jaw] *= 0.92
        return finder.general.framed(face.frame.picture, face.frame.to_image(shape))

    samples = [relabelled(aligned(finder, 2, number)) for number in range(1, photos + 1)]
    trained = engine.learner.learn_from(*(engine.study(aligned_face(sample)).contribution for sample in samples))
    parts = PersonModel.from_bytes(trained.model.to_bytes()).parts
    model, probe = engine.learner.prior.assemble(parts), aligned(finder, 2, 6)
    found, wanted = probe.frame.to_image(model.search(probe.frame, probe.shape)), relabelled(probe).points
    assert type(model) is type(finder.general.asm)
    assert error(found[jaw], wanted[jaw]) < 0.8 * error(probe.points[jaw], wanted[jaw])
