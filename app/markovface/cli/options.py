"""The options that several commands share."""

from typing import TYPE_CHECKING, Annotated

import typer

from markovface.core.limits import MAX_MIN_FACE, MAX_VIDEO_FPS

if TYPE_CHECKING:
    from markovface.library.client import MarkovFace

Url = Annotated[
    str | None, typer.Option(envvar="MARKOVFACE_URL", help="A server to use instead of the local database.")
]
Key = Annotated[str | None, typer.Option(envvar="MARKOVFACE_KEY", help="Its API key.")]
Collection = Annotated[str | None, typer.Option(help="By default the key's own, or else `default`.")]
MinFace = Annotated[int | None, typer.Option(min=1, max=MAX_MIN_FACE, help="The smallest face to seek, in pixels.")]
FalseMatchRate = Annotated[float | None, typer.Option(help="The most share of strangers who get a name, up to 0.1.")]
Fps = Annotated[float, typer.Option(min=0.01, max=MAX_VIDEO_FPS, help="Frames of a video looked at a second.")]
AsJson = Annotated[bool, typer.Option("--json", help="Print JSON instead of a table.")]


def library(url: str | None, key: str | None, collection: str | None = None) -> "MarkovFace":
    from markovface.library.client import MarkovFace  # noqa: PLC0415 - so that --help is instant

    return MarkovFace(url=url or None, key=key, collection=collection)
