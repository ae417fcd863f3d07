"""The address of a camera, and a name for it that holds no password."""

import re
import zlib
from dataclasses import dataclass, field
from pathlib import Path
from urllib.parse import quote

from markovface.core.errors import InputError
from markovface.core.names import printable_source

_SCHEMES = ("rtsp", "rtsps", "http", "https")
_HOST = re.compile(r"(\[[0-9A-Fa-f:.]+\]|[\w.-]+)(:\d{1,5})?(?=[/?#]|$)")
_PLAIN_PATH = re.compile(r"(/[\w.~-]*(?=[/?#]|$))*")  # some cameras take a password in the path, as in /user=a&pwd=b
_TOKEN = re.compile("[A-Za-z0-9]{16,}")  # and others a random path in place of one
_CHOICE = re.compile(
    r"(?<=[?&_/])(?:(?:channel|ch|camera|cam|subtype|stream)=\d{1,3}(?![^\W_])|src=[\w-]+(?=&|$))", re.I
)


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
        user = ""
        if _HOST.match(rest) and re.match("[^/?#]*:[^=]*@", rest):  # is that a host and a port, or `admin:123/456@`?
            raise InputError("bad_camera", "Write each / ? # of a password, and an @ of a path, as %2F %3F %23 %40.")
        if not _HOST.match(rest):
            ends = [at.start() for at in re.finditer("@", rest) if _HOST.match(rest, at.end())]
            ends = [end for end in ends if not re.search(r"\?.*=", rest[:end])] or ends[:1]  # not an @ in the query
            user, rest = (rest[: ends[-1]], rest[ends[-1] + 1 :]) if ends else ("", rest)
        if scheme.lower() not in _SCHEMES or not (host := _HOST.match(rest)) or not rest.isprintable():
            raise InputError("bad_camera", "A camera's address is like rtsp://user:password@host/path, or http://….")
        start, user = f"{scheme.lower()}://", re.sub("%(?![0-9A-Fa-f]{2})", "%25", quote(user, ":%", errors="replace"))
        label = f"camera{_masked(rest)}" if "@" in rest else start + host[0] + _without_secrets(rest[host.end() :])
        return cls(start + (f"{user}@" if user else "") + rest, label, is_file=False)


def _without_secrets(path: str) -> str:
    """What tells a recorder's cameras apart stays."""
    plain, choices = _PLAIN_PATH.match(path), "&".join(_CHOICE.findall(path))
    return _TOKEN.sub(lambda token: _masked(token[0]), plain[0] if plain else "") + (f"?{choices}" if choices else "")


def _masked(text: str) -> str:
    """Sixteen bits tell two apart, and give neither away."""
    return f"~{zlib.crc32(text.encode()) & 0xFFFF:04x}"
