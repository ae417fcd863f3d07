"""A face-normalised view of a picture."""

from dataclasses import dataclass

from markovface.core.arrays import Array, Model
from markovface.vision.geometry.similarity import Similarity
from markovface.vision.imaging import channels
from markovface.vision.imaging.picture import Picture

REACH = 1.75  # units from the centre of the face to the edge of a map


@dataclass(frozen=True)
class Scale(Model):
    """The resolution and cell size at which descriptors are computed."""

    resolution: int  # pixels per face unit; a multiple of 4
    cell: int  # channel map samples along the side of a cell


class Frame:
    """Coordinates in which the face is centred and upright, and the mean face's pupils are one unit apart.

    Channel maps are made on first use, then shared by GP-ASM, every D-ASM and the features.
    Use an instance from one thread.
    """

    def __init__(self, picture: Picture, to_image: Similarity) -> None:
        self.picture = picture
        self.to_image = to_image
        self._channels: dict[int, Array] = {}
        self._maps: dict[Scale, Array] = {}

    def describe(self, points: Array, scale: Scale) -> Array:
        """(n, 2) points in this frame -> (n, 128) descriptors."""
        centres = (points + REACH) * (scale.resolution / channels.STRIDE) - 0.5
        return channels.descriptors(self._map(scale), centres, scale.cell)

    def release(self) -> None:
        """Free the maps, which take over a megabyte."""
        self._channels.clear()
        self._maps.clear()

    def _map(self, scale: Scale) -> Array:
        if scale.resolution not in self._channels:
            size = round(2 * REACH * scale.resolution)
            to_view = self.to_image.inverse.then(Similarity(scale.resolution, (size - 1) / 2 * (1 + 1j)))
            view = self.picture.view(to_view, size, size)
            self._channels[scale.resolution] = channels.orientation_channels(view, channels.STRIDE)
        if scale not in self._maps:
            self._maps[scale] = channels.pooled(self._channels[scale.resolution], scale.cell)
        return self._maps[scale]
