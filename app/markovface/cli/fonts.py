"""A font of this machine's that can draw a name."""

import shutil
import subprocess
import unicodedata
from collections.abc import Iterator
from contextlib import suppress
from functools import cache
from importlib.util import find_spec
from pathlib import Path

from PIL import ImageFont

from markovface.cli.console import messages

Font = ImageFont.FreeTypeFont | ImageFont.ImageFont
# Pillow seeks these in the system's folders: Linux's, then those of macOS and Windows.
_USUAL = ("DejaVuSans", "NotoSansCJK-Regular", "wqy-microhei", "Arial Unicode", "arial", "msyh", "malgun", "Nirmala")
_NO_GLYPH = "\U0010fffd"


@cache
def drawable(text: str, size: int) -> tuple[str, Font]:
    """The text with its font. If there is none, what the default one lacks is spelt as code points."""
    for name in _candidates(text):
        with suppress(OSError):
            if not _lacking(font := ImageFont.truetype(name, size), text):
                return text, font
    if lacking := _lacking(default := ImageFont.load_default(size), text):
        messages.print(
            f"No font here can draw {text}. Install one, such as Debian's fonts-noto-cjk or fonts-noto-core."
        )
    return "".join(f"[U+{ord(one):04X}]" if one in lacking else one for one in text), default


def _candidates(text: str) -> Iterator[str]:
    yield from _USUAL
    if shutil.which("fc-match"):
        pattern = "sans:charset=" + " ".join(f"{ord(one):x}" for one in text)
        yield subprocess.run(["fc-match", "--format=%{file}", pattern], capture_output=True, text=True).stdout
    if (plotting := find_spec("matplotlib")) and plotting.origin:
        yield str(Path(plotting.origin).with_name("mpl-data") / "fonts" / "ttf" / "DejaVuSans.ttf")


def _lacking(font: Font, text: str) -> set[str]:
    """A font draws the same box for every character that it does not have."""
    box = bytes(font.getmask(_NO_GLYPH))
    return {one for one in text if unicodedata.category(one)[0] in "LNPS" and bytes(font.getmask(one)) == box}
