"""The library's way to the product: a database in this process, or a server."""

from collections.abc import Callable
from contextlib import ExitStack, closing
from functools import partial
from typing import Any, NamedTuple

from markovface.core.domain import DEFAULT_COLLECTION
from markovface.core.errors import SetupError
from markovface.library.backend import AdministrationBackend, ArchiveBackend, Backend


class _Backends(NamedTuple):
    within: Callable[[str | None], Backend]
    archive: Callable[[str | None], ArchiveBackend]
    administration: AdministrationBackend
    hurried: Callable[[str | None], Backend] | None = None  # see `Server.hurried`


class Connection:
    """Opens at once, and hands out backends until it is closed."""

    def __init__(self, url: str | None, key: str | None, settings: dict[str, Any]) -> None:
        if url is not None and settings:
            detail = f"A server has its own settings, so `url` cannot go with `{min(settings)}`."
            raise SetupError("bad_setting", detail)
        self._resources = ExitStack()
        self.threads: int | None = None  # calls that can compute at a time in this process; None against a server
        self.warm_up: Callable[[], None] = lambda: None  # makes this thread ready to answer at full speed
        self._backends: _Backends | None = self._local(settings) if url is None else self._remote(url, key)

    def within(self, collection: str | None, *, hurried: bool = False) -> Backend:
        backends = self._open()
        return (backends.hurried if hurried and backends.hurried else backends.within)(collection)

    def archive(self, collection: str | None) -> ArchiveBackend:
        return self._open().archive(collection)

    def administration(self) -> AdministrationBackend:
        return self._open().administration

    def close(self) -> None:
        self._backends = None
        self._resources.close()

    def _open(self) -> _Backends:
        if (backends := self._backends) is None:
            raise SetupError("closed", "This MarkovFace has been closed.")
        return backends

    def _remote(self, url: str, key: str | None) -> _Backends:
        from markovface.library.remote import Remote, RemoteAdministration, RemoteArchive  # noqa: PLC0415
        from markovface.library.server import Server  # noqa: PLC0415

        server = self._resources.enter_context(closing(Server(url, key)))
        return _Backends(
            partial(Remote, server),
            partial(RemoteArchive, server),
            RemoteAdministration(server),
            partial(Remote, server.hurried()),
        )

    def _local(self, settings: dict[str, Any]) -> _Backends:
        """The vision code is only loaded here."""
        from markovface.api.administration import Administration  # noqa: PLC0415
        from markovface.api.archive import Archive  # noqa: PLC0415
        from markovface.api.operations import Operations  # noqa: PLC0415
        from markovface.core.settings import load_settings  # noqa: PLC0415
        from markovface.services.wiring import open_services  # noqa: PLC0415

        if "data_dir" in settings:  # a folder that the program names outranks a database that the environment does
            settings = {"database_url": None} | settings
        services = self._resources.enter_context(open_services(load_settings(**settings)))
        self.threads, self.warm_up = services.settings.threads, services.warm_up
        return _Backends(
            lambda collection: Operations(services, collection or DEFAULT_COLLECTION),
            lambda collection: Archive(services, collection or DEFAULT_COLLECTION),
            Administration(services),
        )
