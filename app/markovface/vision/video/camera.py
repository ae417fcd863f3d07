"""The newest picture of a live stream, or of a file that is played in real time."""

import logging
import threading
import time
from collections import deque
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

import av

from markovface.core.arrays import Array
from markovface.core.errors import InputError, MarkovFaceError
from markovface.vision.video.address import Address
from markovface.vision.video.decode import Video, open_video

_OPTIONS = {
    "format_whitelist": "rtsp,mpjpeg,mjpeg,jpeg_pipe",  # no playlist, which could name other addresses
    "protocol_whitelist": "tcp,tls,http,https,rtp",
    "rtsp_transport": "tcp",
    "allowed_media_types": "video",
    "analyzeduration": "200000",  # microseconds
    "fpsprobesize": "0",
    "threads": "1",
}
_SILENCE_SECONDS = 5.0  # after which a connection counts as lost
_RETRY_SECONDS = 0.5, 5.0  # the first pause, and the longest
_MOST_WAITING_BYTES = 64 << 20

_log = logging.getLogger("markovface.camera")


@dataclass(frozen=True, eq=False)
class CameraFrame:
    """Upright RGB pixels, and when they came by `time.monotonic`."""

    pixels: Array
    time: float
    position: float | None  # seconds into a file


class Camera:
    """A thread receives the packets, and only those since the last key frame wait to be decoded.

    So a reader who falls behind skips frames, and memory stays flat. Read from one thread.
    """

    def __init__(self, address: Address) -> None:
        self._address, self._closed, self._changed = address, threading.Event(), threading.Condition()
        self._packets: list[av.Packet[Any]] = []
        self._video: Video | None = None  # whose they are
        self._bytes, self._received, self._position = 0, 0.0, 0.0
        self._has_ended, self._failure = False, list[MarkovFaceError]()
        self._thread = threading.Thread(target=self._run, daemon=True)

    def __enter__(self) -> Self:
        self._thread.start()
        return self

    def __exit__(self, *_: object) -> None:
        self._closed.set()
        self._thread.join(1)

    def newest(self, patience: float) -> CameraFrame | None:
        """None if there is no new one within so many seconds. Raises `EOFError` after a file's last."""
        with self._changed:
            self._changed.wait_for(lambda: self._packets or self._has_ended, patience)
            if self._has_ended and not self._packets:
                raise self._failure[0] if self._failure else EOFError
            packets, video, received, position = self._packets, self._video, self._received, self._position
            self._packets, self._bytes = [], 0
        if video is None:
            return None
        last = deque[av.VideoFrame](maxlen=1)
        for packet in packets:
            with suppress(av.FFmpegError):  # a stream recovers at its next key frame
                last.extend(video.decoder.decode(packet))
        if not last:
            return None
        return CameraFrame(video.upright(last[0]), received, position if self._address.is_file else None)

    def _run(self) -> None:
        try:
            self._play() if self._address.is_file else self._follow()
        except MarkovFaceError as error:
            self._failure.append(error)
        finally:
            with self._changed:
                self._has_ended = True
                self._changed.notify()

    def _play(self) -> None:
        label = self._address.label
        try:
            file = Path(self._address.target).open("rb")  # noqa: SIM115
        except OSError as error:
            raise InputError("unreadable_file", f"{error.strerror}.", label) from error
        with file, open_video(file, label) as video:
            started, first = time.monotonic(), None
            for packet in video.packets():
                if (stamp := packet.pts if packet.dts is None else packet.dts) is not None and packet.time_base:
                    first = stamp if first is None else first
                    self._position = max(self._position, float((stamp - first) * packet.time_base))
                if self._closed.wait(max(started + self._position - time.monotonic(), 0)):
                    return
                self._offer(video, packet)

    def _follow(self) -> None:
        """FFmpeg's own messages would repeat the address, so only their cause is passed on."""
        pause, label, last_cause = _RETRY_SECONDS[0], self._address.label, None
        while not self._closed.is_set():
            cause = "the stream ended"
            try:
                with self._connected() as video:
                    for packet in (packet for packet in video.packets() if packet.size):
                        if self._closed.is_set():
                            return
                        if last_cause:
                            _log.info("%s is sending again.", label)
                        pause, last_cause = _RETRY_SECONDS[0], None
                        self._offer(video, packet)
            except (av.error.HTTPUnauthorizedError, av.error.HTTPForbiddenError):
                if self._video is None:  # trying again would only get the account locked
                    raise InputError("bad_camera", "The camera refuses the user name or the password.", label) from None
                cause = "it refuses the password"
            except (av.FFmpegError, OSError) as error:
                cause = "no answer" if isinstance(error, av.error.ExitError) else str(error.strerror)
            except InputError as error:
                cause = error.cause
            if cause != last_cause:
                _log.warning("Cannot read %s (%s). Trying again.", label, cause.rstrip("."))
            self._closed.wait(pause)
            pause, last_cause = min(2 * pause, _RETRY_SECONDS[1]), cause

    @contextmanager
    def _connected(self) -> Iterator[Video]:
        with av.open(
            self._address.target, "r", options=_OPTIONS, timeout=_SILENCE_SECONDS, metadata_errors="ignore"
        ) as container:
            yield Video(container, self._address.label)

    def _offer(self, video: Video, packet: "av.Packet[Any]") -> None:
        with self._changed:
            if packet.is_keyframe or video is not self._video or self._bytes > _MOST_WAITING_BYTES:
                self._packets, self._bytes = [], 0
            self._packets.append(packet)
            self._video, self._bytes, self._received = video, self._bytes + packet.size, time.monotonic()
            self._changed.notify()
