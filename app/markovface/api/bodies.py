"""Reads the body of a request, within limits of size, time and memory."""

import asyncio
import base64
import json
import time
from collections.abc import Collection, Iterator
from contextlib import aclosing, contextmanager
from tempfile import SpooledTemporaryFile
from typing import BinaryIO, cast

from fastapi import HTTPException, Request, UploadFile
from starlette.datastructures import FormData
from starlette.formparsers import MultiPartException, MultiPartParser
from starlette.types import Message

from markovface.core import limits
from markovface.core.errors import InputError, StalledError, TooLargeError

_MOST_IN_MEMORY = 32 << 20  # bytes, of all the bodies that a worker is receiving or has yet to answer
_SPOOLED_BYTES = 4096  # of each file of any other body, that stay in memory
_MOST_FIELDS = 32
_MOST_COMMAS = 300  # in JSON, whose small values take twenty times their size once they are parsed


class Bodies:
    """Lets a worker's first few megabytes of uploads stay in memory, which is quicker. Use it on the event loop."""

    def __init__(self) -> None:
        self._in_memory = 0

    @contextmanager
    def limited(self, request: Request, limit: int, base64_files: Collection[str] = ()) -> Iterator[Request]:
        """The same request, but reading more than `limit` bytes of it fails, whether it declares its length or not.

        With `base64_files`, its form is a JSON object in which those keys hold files.
        """
        declared = int(request.headers.get("content-length", limit))
        _check_size(declared, limit)
        held = declared if self._in_memory + declared <= _MOST_IN_MEMORY else 0
        self._in_memory += held
        try:
            yield _LimitedRequest(request, limit, base64_files, is_spooled=not held)
        finally:
            self._in_memory -= held


class _LimitedRequest(Request):
    def __init__(self, request: Request, limit: int, base64_files: Collection[str], *, is_spooled: bool) -> None:
        super().__init__(request.scope, self._counted)
        self._source, self._limit, self._base64_files, self._is_spooled = (
            request.receive,
            limit,
            base64_files,
            is_spooled,
        )
        self._started, self._received, self._has_ended = time.monotonic(), 0, False

    async def _counted(self) -> Message:
        """A sender that falls silent, or only drips, is dropped."""
        if self._has_ended:
            return await self._source()
        behind = max(time.monotonic() - self._started - self._received / limits.UPLOAD_LEAST_RATE, 0)
        try:
            async with asyncio.timeout(limits.UPLOAD_SILENCE_SECONDS - behind):
                message = await self._source()
        except TimeoutError:
            raise StalledError("upload_stalled", "The rest of the request did not come in time.") from None
        self._received += len(message.get("body", b""))
        self._has_ended = not message.get("more_body")
        _check_size(self._received, self._limit)
        return message

    async def _get_form(self, **options: float) -> FormData:
        if self._form is None and self._base64_files:
            self._form = await self._from_json()
        elif self._form is None and self._is_spooled and is_multipart(self):
            async with aclosing(self.stream()) as stream:
                parser = MultiPartParser(self.headers, stream, max_fields=_MOST_FIELDS, max_part_size=64 << 10)
                parser.spool_max_size = _SPOOLED_BYTES
                try:
                    self._form = await parser.parse()
                except MultiPartException as error:
                    raise HTTPException(400, error.message) from error
        return await super()._get_form()

    async def _from_json(self) -> FormData:
        """Only one at a time is whole in memory, since nothing is awaited meanwhile."""
        with SpooledTemporaryFile(_SPOOLED_BYTES if self._is_spooled else self._limit) as body:
            async for chunk in self.stream():
                body.write(chunk)
            body.seek(0)
            if (data := body.read()).count(b",") > _MOST_COMMAS:
                raise TooLargeError("request_too_large", "The body has too many fields.")
            try:
                texts = {name: text for name, text in json.loads(data).items() if isinstance(text, str)}
                files = [(name, _decoded(name, texts.pop(name))) for name in self._base64_files if name in texts]
            except (ValueError, AttributeError, RecursionError):
                raise InputError(
                    "invalid_request", "The body must be a JSON object, with each image in base64."
                ) from None
        return FormData([*files, *((name, text) for name, text in texts.items() if len(text) <= _SPOOLED_BYTES)])


def is_multipart(request: Request) -> bool:
    return request.headers.get("content-type", "").lower().startswith("multipart/form-data")


def _decoded(name: str, text: str) -> UploadFile:
    """A browser's data URL will do too."""
    file = SpooledTemporaryFile(_SPOOLED_BYTES)  # noqa: SIM115 - it is closed with the form
    size = file.write(base64.b64decode(text.rpartition(",")[2]))
    return UploadFile(cast("BinaryIO", file), size=size, filename=name)


def _check_size(size: int, limit: int) -> None:
    if size > limit:
        raise TooLargeError("request_too_large", f"The request is larger than {limit >> 20} MB.")
