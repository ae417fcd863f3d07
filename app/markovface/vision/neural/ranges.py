"""What SFace needs to compute in integers."""

from dataclasses import dataclass

from markovface.core.arrays import Array, Model


@dataclass(frozen=True, eq=False)
class ActivationRanges(Model):
    """The values that each channel of each layer takes on training faces. Those outside are clipped."""

    lowest: Array
    highest: Array
    means: Array
