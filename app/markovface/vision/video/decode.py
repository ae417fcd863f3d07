"""A video file -> upright frames with their real times, one after the other."""

import hashlib
import io
import math
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass
from datetime import UTC, datetime
from itertools import chain
from typing import Any, BinaryIO, cast

import av
import cv2
import numpy as np
from av.container import InputContainer
from av.video.reformatter import VideoReformatter

from markovface.core import memory
from markovface.core.arrays import Array
from markovface.core.errors import InputError, TooLargeError
from markovface.core.limits import MAX_VIDEO_BYTES, MAX_VIDEO_FRAMES, MAX_VIDEO_PIXELS, MAX_VIDEO_SECONDS
from markovface.vision.imaging.picture import Picture

# FFmpeg also reads playlists, which name other files and addresses. So only these formats pass, and no protocol.
_OPTIONS = {
    "format_whitelist": "mov,matroska,gif,avi,mpeg,mpegts,asf,flv",
    "protocol_whitelist": "none",
    "max_pixels": str(MAX_VIDEO_PIXELS),
    "threads": "1",
}
_STREAMS = ("mpeg", "mpegts")
_COUNTED_FROM_ZERO = ("matroska,webm", "flv", "asf")
_LONGEST_GAP = 600  # seconds between two frames of one recording in such a stream
_USUAL_RATE = 25  # frames a second
_BYTES_A_PIXEL = 24  # of the frames that a decoder refers to, and of the picture that is searched
_UNSET_YEAR = 1970  # a clock that was never set gives this, or 1904
_THUMBNAIL_SIZE = 48, 27  # width and height in pixels, for finding cuts


@dataclass(frozen=True, eq=False)
class VideoFrame:
    """One decoded frame. Each has a thumbnail, and the sampled ones also have the full picture."""

    time: float  # seconds from the start
    until: float  # seconds from the start at which the frame ends
    thumbnail: Array
    picture: Picture | None  # for the frames that are sampled


class Video:
    """An open video, from `open_video`. Read its frames once, from one thread."""

    def __init__(self, container: InputContainer, filename: str) -> None:
        self._container, self._filename = container, filename
        streams = [s for s in container.streams.video if not s.disposition & av.stream.Disposition.attached_pic]
        if not streams or streams[0].codec_context is None:
            raise InputError("unreadable_video", "The file has no video stream that can be decoded.", filename)
        self._stream = streams[0]
        self.decoder, self._aspect = self._stream.codec_context, self._stream.sample_aspect_ratio
        self.decoder.thread_count = 1
        self.decoder.options = {"max_pixels": str(MAX_VIDEO_PIXELS)}
        self._to_rgb = VideoReformatter()
        self._start = (container.start_time or 0) / av.time_base
        self._declared = _declared_duration(container)
        self.duration = self._declared or (container.duration or 0) / av.time_base or None  # a browser's WebM has none
        self.skipped = 0  # damaged frames
        self.room, self._room_pixels = ExitStack(), 0  # its share of the worker's memory
        self._check_limits(self._declared or 0, self._stream.frames, self._stream.width * self._stream.height)
        self._make_room(self._stream.width * self._stream.height)

    def frames(self, fps: float) -> Iterator[VideoFrame]:
        """Every frame. The first in each 1/fps seconds has its picture."""
        small, due, time, count = VideoReformatter(), 0.0, -math.inf, 0
        zero, usual = self._start, 1 / float(self._stream.guessed_rate or _USUAL_RATE)
        for count, frame in enumerate(chain.from_iterable(map(self._decoded, self.packets())), 1):
            stamp = frame.dts if frame.pts is None else frame.pts
            clock = zero + max(time + usual, 0) if stamp is None else float(stamp * (frame.time_base or 0))
            if count > 1 and self._container.format.name in _STREAMS and not -1 < clock - zero - time < _LONGEST_GAP:
                zero = clock - time - usual  # two recordings were joined, and the second has a clock of its own
            if max(clock - zero, 0) <= time:
                continue
            time, picture = max(clock - zero, 0), None
            self._check_limits(time, count, frame.width * frame.height)
            self._make_room(frame.width * frame.height)
            if time >= due - 1e-3:  # containers round their times to milliseconds
                due = (math.floor((time + 1e-3) * fps) + 1) / fps
                picture = Picture(self.upright(frame))
            thumbnail = small.reformat(frame, *_THUMBNAIL_SIZE, "rgb24", interpolation="AREA", threads=1).to_ndarray()
            yield VideoFrame(time, time + float((frame.duration or 0) * (frame.time_base or 0)), thumbnail, picture)
        if not count:
            raise InputError("unreadable_video", "The file holds no frame that can be decoded.", self._filename)

    def packets(self) -> Iterator["av.Packet[Any]"]:
        """For `decoder`. Some demuxers end quietly where a file is cut off, so the time reached is checked."""
        reached = 0.0
        for packet in self._container.demux():
            if (stamp := packet.dts if packet.pts is None else packet.pts) is not None and packet.time_base:
                reached = max(reached, float((stamp + (packet.duration or 0)) * packet.time_base) - max(self._start, 0))
            if packet.stream.index == self._stream.index:
                yield packet
        if self._declared and reached < self._declared - 1:
            detail = f"The file is cut short: it ends after {reached:.1f} of {self._declared:.1f} seconds."
            raise InputError("unreadable_video", detail, self._filename)

    def _make_room(self, pixels: int) -> None:
        """A stream's pictures can grow."""
        if pixels > self._room_pixels:
            self.room.enter_context(memory.held(_BYTES_A_PIXEL * (pixels - self._room_pixels)))
            self._room_pixels = pixels

    def _decoded(self, packet: "av.Packet[Any]") -> list[av.VideoFrame]:
        """A player goes on after a damaged packet."""
        try:
            return self.decoder.decode(packet)
        except av.FFmpegError:
            self.skipped += 1
            self._check_limits(0, self.skipped, 0)
            return []

    def recorded_at(self) -> datetime | None:
        """When the file says that it began."""
        for name in ("com.apple.quicktime.creationdate", "creation_time"):
            with suppress(KeyError, ValueError):
                time = datetime.fromisoformat(self._container.metadata[name])
                if time.year > _UNSET_YEAR:
                    return time if time.tzinfo else time.replace(tzinfo=UTC)
        return None

    def upright(self, frame: av.VideoFrame) -> Array:
        """RGB, as a player shows it: with square pixels, and turned or mirrored by the display matrix."""
        pixels: Array = self._to_rgb.reformat(frame, format="rgb24", threads=1).to_ndarray()
        if (aspect := self._aspect) and aspect != 1 and 1 / 4 <= aspect <= 4:
            pixels = cv2.resize(pixels, (max(1, round(frame.width * aspect)), frame.height))
        if matrix := frame.side_data.get("DISPLAYMATRIX"):
            a, b, _, c, d = np.frombuffer(bytes(matrix), np.int32)[:5].tolist()  # x' = ax + cy, y' = bx + dy
            if abs(b) > abs(a):
                pixels, a, d = pixels.transpose(1, 0, 2), c, b
            pixels = pixels[:: -1 if d < 0 else 1, :: -1 if a < 0 else 1]
        return np.ascontiguousarray(pixels)

    def _check_limits(self, seconds: float, frames: int, pixels: int) -> None:
        if seconds > MAX_VIDEO_SECONDS or frames > MAX_VIDEO_FRAMES:
            detail = f"A video has at most {MAX_VIDEO_SECONDS // 3600} hours and {MAX_VIDEO_FRAMES:,} frames."
            raise TooLargeError("video_too_long", detail, self._filename)
        if pixels > MAX_VIDEO_PIXELS:
            raise TooLargeError(
                "too_many_pixels", f"A frame has more than {MAX_VIDEO_PIXELS:,} pixels.", self._filename
            )


def _declared_duration(container: InputContainer) -> float | None:
    """In seconds. An MPEG stream declares none: FFmpeg only guesses it. Matroska counts it from zero, not its start."""
    if not container.duration or container.format.name in _STREAMS:
        return None
    offset = max(container.start_time or 0, 0) if container.format.name in _COUNTED_FROM_ZERO else 0
    return (container.duration - (offset if offset < container.duration else 0)) / av.time_base


def recorded_at(file: BinaryIO, filename: str) -> datetime | None:
    with open_video(file, filename) as video:
        return video.recorded_at()


def video_digest(file: BinaryIO, filename: str) -> str:
    """The SHA-256 of a file that is not too large."""
    _rewind(file, filename)
    return hashlib.file_digest(cast("io.BytesIO", file), "sha256").hexdigest()


def _rewind(file: BinaryIO, filename: str) -> None:
    if not (size := file.seek(0, 2)):
        raise InputError("empty_file", "The file is empty.", filename)
    if size > MAX_VIDEO_BYTES:
        raise TooLargeError("file_too_large", f"The file is larger than {MAX_VIDEO_BYTES >> 30} GB.", filename)
    file.seek(0)


@contextmanager
def open_video(file: BinaryIO, filename: str) -> Iterator[Video]:
    """The file is judged by its bytes. `filename` only goes into error messages."""
    _rewind(file, filename)
    try:
        container = av.open(file, "r", options=_OPTIONS, metadata_errors="ignore")
    except (av.FFmpegError, OSError, OverflowError):  # a damaged index makes it seek anywhere
        detail = "This is not a whole MP4, MOV, MKV, WebM, AVI, MPEG, WMV, FLV or GIF file. Playlists are not followed."
        raise InputError("unreadable_video", detail, filename) from None
    with container:
        try:
            with (video := Video(container, filename)).room:
                yield video
        except (av.FFmpegError, OSError, OverflowError) as error:
            detail = f"The video is damaged or cut short ({getattr(error, 'strerror', None) or 'bad index'})."
            raise InputError("unreadable_video", detail, filename) from None
