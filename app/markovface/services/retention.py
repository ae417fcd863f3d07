"""A collection's `keep_days`."""

from datetime import UTC, datetime, timedelta

from markovface.core.domain import CollectionSettings
from markovface.storage.database import Store
from markovface.storage.sightings import Filter

_BATCH = 5000  # sightings that are withdrawn in one transaction


def cutoff(settings: CollectionSettings) -> datetime | None:
    """What was seen until then is not kept."""
    return datetime.now(UTC) - timedelta(days=settings.keep_days) if settings.keep_days else None


def expire(store: Store) -> bool:
    """Returns whether any sighting was too old. The erasure is then left to finish."""
    settings, expired = store.database.status(store.collection).collection.settings, False
    while until := cutoff(settings):
        with store.read() as contents:
            keys = contents.sightings.keys(Filter(until=until), _BATCH)
        if not keys:
            break
        with store.write() as contents:
            if contents.status.collection.settings == settings:
                expired |= bool(contents.sightings.withdraw(keys))
            settings = contents.status.collection.settings
    return expired
