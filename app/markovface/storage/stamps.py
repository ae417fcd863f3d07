"""Which version of each file a scan has done."""

import hashlib
from collections.abc import Mapping

from sqlalchemy import Connection, delete, insert, select

from markovface.storage.columns import checksum, equals, with_checksums
from markovface.storage.state import StateRepository
from markovface.storage.tables import stamps


class StampRepository:
    """Keeps only hashes, so that a file without faces leaves no path behind."""

    def __init__(self, connection: Connection, collection: int, state: StateRepository) -> None:
        self._connection, self._collection, self._state = connection, collection, state
        self._own = stamps.c.collection == collection

    def known(self, by_source: Mapping[str, str]) -> list[str]:
        """The sources that have been done with the given stamp."""
        hashed = {source: (_hashed(source), _hashed(stamp)) for source, stamp in by_source.items()}
        near = stamps.c.source_checksum.in_([checksum(source) for source, _ in hashed.values()])
        found = {*map(tuple, self._connection.execute(select(stamps.c.source, stamps.c.stamp).where(self._own, near)))}
        return [source for source, pair in hashed.items() if pair in found]

    def put(self, source: str, stamp: str) -> bool:
        """Returns whether an earlier one was erased, like `forget`."""
        erased = self.forget(source)
        row = with_checksums(stamps, collection=self._collection, source=_hashed(source), stamp=_hashed(stamp))
        self._connection.execute(insert(stamps), row)
        return erased

    def forget(self, source: str) -> bool:
        own = self._own, equals(stamps.c.source, _hashed(source))
        if found := self._connection.scalar(select(stamps.c.key).where(*own)):
            self._connection.execute(delete(stamps).where(*own))
            self._state.mark_erasure()
        return bool(found)


def _hashed(text: str) -> str:
    return hashlib.sha256(text.encode(errors="surrogatepass")).hexdigest()
