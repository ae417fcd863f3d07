"""Blind deblurring of a real face."""

import cv2
import numpy as np
import pytest

from markovface.vision.geometry.similarity import Similarity
from markovface.vision.imaging.deblur import deblurred, likeliest_blur
from markovface.vision.imaging.decode import decode
from markovface.vision.imaging.frame import Frame
from markovface.vision.imaging.picture import Picture
from tests.faces import orl

PLACE = Similarity(36, 79.5 + 79.5j)


def sharp(finder, person):
    (found,) = finder.find(picture := decode(orl(person, 1)))
    return picture.view(found.place.inverse.then(PLACE), 160, 160)


def shaken(grey, streak):
    steps, kernel = np.linspace(-0.5, 0.5, 400) * streak, np.zeros((31, 31), np.float32)
    np.add.at(kernel, (np.rint(15 + steps.imag).astype(int), np.rint(15 + steps.real).astype(int)), 1 / len(steps))
    return cv2.filter2D(grey, -1, kernel)


@pytest.mark.parametrize("person", [1, 5, 12])
@pytest.mark.parametrize("streak", [15, 11j, 10 + 10j, 14 - 8j])
def test_a_streak_is_measured_and_mostly_undone(finder, person, streak):
    before = sharp(finder, person)
    poor = shaken(before, streak)
    found = likeliest_blur(poor).streak
    assert min(abs(found - streak), abs(found + streak)) < 2

    after = deblurred(Frame(Picture(poor), PLACE)).picture.grey
    left, at_first = (np.std((image.astype(float) - before)[40:-40, 40:-40]) for image in (after, poor))
    assert left < 0.8 * at_first


def test_a_soft_face_is_not_taken_for_a_shaken_one(finder):
    found = likeliest_blur(cv2.GaussianBlur(sharp(finder, 1), (0, 0), 3))
    assert (found.streak, found.radius, found.deviation) == (0, 0, pytest.approx(3, abs=0.5))


@pytest.mark.parametrize("level", [0, 255])
def test_a_blank_picture_stays_blank(level):
    assert (deblurred(Frame(Picture(np.full((40, 40), level, np.uint8)), PLACE)).picture.pixels == level).all()
