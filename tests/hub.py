"""A stand-in for Hugging Face, on loopback."""

import hashlib
import threading
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from markovface.vision.neural.files import SFACE, YUNET


@contextmanager
def stand_in(model_dir):
    """Its `files` can be changed, `served` lists the downloads, and `missing` what else was asked for."""

    class Handler(BaseHTTPRequestHandler):
        def do_HEAD(self):
            if (data := hub.files.get(self.path)) is None:
                hub.missing.append(self.path)
                return self.send_error(404)
            self.send_response(200)
            self.send_header("X-Repo-Commit", "a" * 40)
            self.send_header("ETag", hashlib.sha256(data).hexdigest())
            self.send_header("Content-Length", str(len(data)))
            self.end_headers()
            return data

        def do_GET(self):
            if data := self.do_HEAD():
                hub.served.append(self.path)
                self.wfile.write(data)

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as hub:
        hub.files = {
            f"/{f.repository}/resolve/main/{f.name}": (model_dir / f.name).read_bytes() for f in (SFACE, YUNET)
        }
        hub.served, hub.missing = [], []
        threading.Thread(target=hub.serve_forever).start()
        try:
            yield hub
        finally:
            hub.shutdown()


def hub_at(port, folder):
    """The environment of a process whose hub is on that port, with a cache of its own."""
    return {
        "HF_ENDPOINT": f"http://127.0.0.1:{port}",
        "HF_HUB_OFFLINE": "0",
        "HF_HUB_CACHE": str(folder / "hub"),
        "HF_HOME": str(folder / "home"),
        "NO_PROXY": "127.0.0.1",
        "no_proxy": "127.0.0.1",
    }
