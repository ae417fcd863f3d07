"""Results go to standard output, progress and errors to standard error."""

from collections.abc import Iterable, Sequence
from typing import TypeVar

from rich.console import Console
from rich.progress import track

T = TypeVar("T")

# Without markup, a name or a path with brackets in it stays text.
output = Console(markup=False, highlight=False, emoji=False)
unfolded = Console(markup=False, highlight=False, emoji=False, width=10_000)
messages = Console(stderr=True, markup=False, highlight=False, emoji=False, soft_wrap=True)


def progress(items: Sequence[T], description: str, /) -> Iterable[T]:
    """A bar on a terminal. A log, which cannot redraw one, gets a line for every tenth."""
    if messages.is_terminal:
        yield from track(items, description, console=messages)
        return
    for done, item in enumerate(items, 1):
        yield item
        if 10 * done // len(items) > 10 * (done - 1) // len(items):
            messages.print(f"{description}: {done}/{len(items)}")
