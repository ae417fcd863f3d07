"""The papers' methods on your own arrays, with no database. docs/library.md has examples.

An image is a uint8 array, (height, width, 3) RGB or (height, width) grey. A shape is a (76, 2) array of x, y in that
image's pixels, in MUCT order. Whatever cannot be used raises `markovface.InputError`.
"""

from markovface.research.toolkit.chain import solve_chain
from markovface.research.toolkit.pose import P2DHMM, face_observations, pose_scores
from markovface.research.toolkit.shapes import DASM, GPASM
from markovface.vision.markov.chain import Chain

__all__ = ["DASM", "GPASM", "P2DHMM", "Chain", "face_observations", "pose_scores", "solve_chain"]
