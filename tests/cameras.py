"""Cameras and a webhook's receiver on loopback: a real RTSP server, and MJPEG over HTTP."""

import base64
import itertools
import json
import socket
import subprocess
import threading
import time
from contextlib import contextmanager, suppress
from fractions import Fraction
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import av
from PIL import Image

from benchmarks.cluster import free_port
from tests.conftest import eventually
from tests.faces import saved
from tests.videos import scene

PASSWORD = "s3cret@#$"
RATE = 10
MEDIAMTX = """
logLevel: error
rtspAddress: 127.0.0.1:{port}
rtspTransports: [tcp]
rtspEncryption: "no"
rtmp: false
hls: false
webrtc: false
srt: false
api: false
metrics: false
pprof: false
playback: false
authInternalUsers:
  - {{user: any, permissions: [{{action: publish}}]}}
  - {{user: admin, pass: "{password}", permissions: [{{action: read}}]}}
paths:
  door:
"""


class Rtsp:
    """Shows `picture` from `start` to `stop`."""

    def __init__(self, program, folder):
        self.port, self.picture, self._command = free_port(), scene(), [program, folder / "mediamtx.yml"]
        self._command[1].write_text(MEDIAMTX.format(port=self.port, password=PASSWORD))
        self.url = f"rtsp://admin:{PASSWORD}@127.0.0.1:{self.port}/door"

    def start(self):
        self.process, self._stopped = subprocess.Popen(self._command, stdout=subprocess.DEVNULL), threading.Event()
        eventually(self._listens)
        self._publisher = threading.Thread(target=self._publish)
        self._publisher.start()

    def stop(self):
        self._stopped.set()
        self._publisher.join()
        self.process.kill()
        self.process.wait()

    def _listens(self):
        with socket.socket() as probe:
            return probe.connect_ex(("127.0.0.1", self.port)) == 0

    def _publish(self):
        with av.open(f"rtsp://127.0.0.1:{self.port}/door", "w", "rtsp", {"rtsp_transport": "tcp"}) as container:
            stream = container.add_stream("libx264", rate=RATE, options={"tune": "zerolatency", "g": str(RATE)})
            (stream.height, stream.width), numbers = self.picture.shape[:2], itertools.count()
            while not self._stopped.wait(1 / RATE):
                frame = av.VideoFrame.from_ndarray(self.picture, "rgb24")
                frame.pts, frame.time_base = next(numbers), Fraction(1, RATE)
                container.mux(stream.encode(frame))


@contextmanager
def http(handler):
    quiet = type("Quiet", (BaseHTTPRequestHandler,), {"do_GET": handler, "do_POST": handler, "log_message": print})
    with ThreadingHTTPServer(("127.0.0.1", 0), quiet) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        server.is_open = True
        try:
            yield server
        finally:
            server.is_open = False
            server.shutdown()


@contextmanager
def mjpeg():
    """Shows its `picture`, unless it `is_frozen`."""

    def stream(request):
        if request.headers["Authorization"] != "Basic " + base64.b64encode(f"admin:{PASSWORD}".encode()).decode():
            request.send_response(401)
            request.send_header("WWW-Authenticate", 'Basic realm="camera"')
            request.end_headers()
            return
        request.send_response(200)
        request.send_header("Content-Type", "multipart/x-mixed-replace; boundary=frame")
        request.end_headers()
        with suppress(OSError):
            while server.is_open:
                jpeg = saved(Image.fromarray(server.picture), "JPEG", quality=90)
                part = b"--frame\r\nContent-Type: image/jpeg\r\nContent-Length: %d\r\n\r\n%s\r\n" % (len(jpeg), jpeg)
                request.wfile.write(b"" if server.is_frozen else part)
                time.sleep(1 / RATE)

    with http(stream) as server:
        server.picture, server.is_frozen = scene(), False
        server.url = f"http://admin:{PASSWORD}@127.0.0.1:{server.server_port}/video?token=s3cret"
        yield server


@contextmanager
def receiver(*statuses):
    """Answers with these, and then with 204, once it `is_free`. It notes every attempt in `posts`."""

    def receive(request):
        server.posts.append((request.headers, request.rfile.read(int(request.headers["Content-Length"]))))
        server.is_free.wait()
        request.send_response(next(answers, 204))
        request.end_headers()

    answers = iter(statuses)
    with http(receive) as server:
        server.posts, server.is_free, server.url = [], threading.Event(), f"http://127.0.0.1:{server.server_port}/t0ken"
        server.is_free.set()
        server.events = lambda: [json.loads(body) for _, body in server.posts]
        yield server
