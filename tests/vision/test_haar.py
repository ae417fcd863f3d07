from types import SimpleNamespace

import numpy as np

from markovface.vision.detection import haar
from markovface.vision.imaging.decode import decode
from tests.faces import group_photo, orl


def test_proposals_do_not_depend_on_the_order_in_which_opencvs_threads_finish(monkeypatch):
    """They label training faces, and the same seed must give the same models."""
    picture, classifier = decode(group_photo(*(orl(person, 1) for person in (5, 6, 10, 11)))), haar._classifier()
    usual = haar.frontal(picture, 0.15, 10)

    def backwards(*arguments, **options):
        return np.array(classifier.detectMultiScale(*arguments, **options))[::-1]

    monkeypatch.setattr(haar, "_classifier", lambda: SimpleNamespace(detectMultiScale=backwards))
    assert len(usual) >= 4
    assert haar.frontal(picture, 0.15, 10) == usual
