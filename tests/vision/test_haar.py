import cv2

from markovface.vision.detection import haar
from markovface.vision.imaging.decode import decode
from tests.faces import group_photo, orl


def test_proposals_do_not_depend_on_the_timing_of_opencvs_threads():
    """They label training faces, and the same seed must give the same models."""
    picture, threads = decode(group_photo(*(orl(person, 1) for person in (5, 6, 10, 11)))), cv2.getNumThreads()
    try:
        cv2.setNumThreads(1)
        alone = haar.frontal(picture, 0.15)
        cv2.setNumThreads(8)
        assert len(alone) >= 4
        assert all(haar.frontal(picture, 0.15) == alone for _ in range(10))
    finally:
        cv2.setNumThreads(threads)
