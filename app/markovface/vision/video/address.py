"""The address of a camera, and a name for it that holds no password."""

import re
from dataclasses import dataclass, field
from pathlib import Path
from urllib.parse import quote

from markovface.core.errors import InputError
from markovface.core.names import printable_source

_SCHEMES = ("rtsp", "rtsps", "http", "https")
_HOST = re.compile(r"(\[[0-9A-Fa-f:.]+\]|[\w.-]+)(:\d{1,5})?(?=[/?#]|$)")
_PLAIN_PATH = re.compile(r"(/[\w.~-]*(?=[/?#]|$))*")  # some cameras take a password in the path, as in /user=a&pwd=b
_NAMELESS = "camera"


@dataclass(frozen=True)
class Address:
    """A stream's URL, or a file's path."""

    target: str = field(repr=False)
    label: str  # for messages, events and sightings
    is_file: bool

    @classmethod
    def parse(cls, text: str) -> "Address":
        """A password may hold any character, as it is or percent-encoded."""
        scheme, is_url, rest = text.strip().partition("://")
        if not is_url:
            if not Path(text).is_file():  # it may be a mistyped address, so it is not repeated
                detail = "There is no such file. A camera's address begins with rtsp:// or http://."
                raise InputError("unreadable_file", detail)
            return cls(text, printable_source(text), is_file=True)
        user, is_doubtful = "", "@" in rest and bool(_HOST.match(rest))  # is that a host, or `admin:123/456@`?
        if not _HOST.match(rest):
            ends = [at.start() for at in re.finditer("@", rest) if _HOST.match(rest, at.end())]
            ends = [end for end in ends if not re.search(r"\?.*=", rest[:end])] or ends[:1]  # not an @ in the query
            user, rest = (rest[: ends[-1]], rest[ends[-1] + 1 :]) if ends else ("", rest)
            is_doubtful = "@" in rest
        if scheme.lower() not in _SCHEMES or not (host := _HOST.match(rest)) or not rest.isprintable():
            raise InputError("bad_camera", "A camera's address is like rtsp://user:password@host/path, or http://….")
        path = _PLAIN_PATH.match(rest, host.end())
        start = f"{scheme.lower()}://"
        user = re.sub("%(?![0-9A-Fa-f]{2})", "%25", quote(user, safe=":%", errors="replace"))
        label = _NAMELESS if is_doubtful else start + host[0] + (path[0] if path else "")
        return cls(start + (f"{user}@" if user else "") + rest, label, is_file=False)
