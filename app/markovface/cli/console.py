"""Results go to standard output, progress and errors to standard error."""

from collections.abc import Iterable, Sequence
from typing import Any, TypeVar

from rich.console import Console
from rich.progress import track
from rich.text import Text

from markovface.core.names import displayed

T = TypeVar("T")


class _PlainConsole(Console):
    """Every text that is printed, in a table too, passes through `render_str`."""

    def render_str(self, text: str, **options: Any) -> Text:
        return super().render_str(displayed(text), **options)


# Without markup, a name or a path with brackets in it stays text.
output = _PlainConsole(markup=False, highlight=False, emoji=False)
unfolded = _PlainConsole(markup=False, highlight=False, emoji=False, width=10_000)
messages = _PlainConsole(stderr=True, markup=False, highlight=False, emoji=False, soft_wrap=True)


def progress(items: Sequence[T], description: str, /) -> Iterable[T]:
    """A bar on a terminal. A log, which cannot redraw one, gets a line for every tenth."""
    if messages.is_terminal:
        yield from track(items, description, console=messages)
        return
    for done, item in enumerate(items, 1):
        yield item
        if 10 * done // len(items) > 10 * (done - 1) // len(items):
            messages.print(f"{description}: {done}/{len(items)}")
