"""Files that the commands read and write."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import NamedTemporaryFile
from typing import BinaryIO, cast

from markovface.core.domain import Upload
from markovface.core.errors import InputError
from markovface.core.limits import MAX_IMAGE_BYTES


def read(path: Path, name: str) -> Upload:
    """A file past the limit is only read far enough to be refused."""
    name = os.fsencode(name).decode(errors="replace")
    try:
        with path.open("rb") as file:
            return Upload(name, file.read(MAX_IMAGE_BYTES + 1))
    except OSError as error:
        raise InputError("unreadable_file", f"{error.strerror}.", name) from error


@contextmanager
def written_whole(path: Path) -> Iterator[BinaryIO]:
    """A private file, which takes its name only once it is complete."""
    with NamedTemporaryFile(dir=path.parent, prefix=f".{path.name}.", delete=False) as file:
        try:
            yield cast("BinaryIO", file)
            file.flush()
            os.fsync(file.fileno())
            Path(file.name).replace(path)
        finally:
            Path(file.name).unlink(missing_ok=True)
