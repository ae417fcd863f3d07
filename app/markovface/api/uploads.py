"""File parts of a request."""

from typing import Annotated, BinaryIO

from fastapi import UploadFile
from pydantic import BeforeValidator
from starlette.datastructures import UploadFile as Part

from markovface.core.domain import Upload
from markovface.core.limits import MAX_IMAGE_BYTES


def _chosen(part: object) -> object:
    """For an input that was left alone, a browser's form sends a nameless file, and the docs page an empty text."""
    return None if part == "" or (isinstance(part, Part) and not (part.filename or part.size)) else part


def _all_chosen(parts: list[object]) -> list[object]:
    return [part for part in parts if _chosen(part)]


OptionalFile = Annotated[UploadFile | None, BeforeValidator(_chosen)]
Files = Annotated[list[UploadFile], BeforeValidator(_all_chosen)]


class _Spooled(Upload):
    """Its bytes stay in the request's file, and are read whenever they are asked for."""

    def __init__(self, file: UploadFile) -> None:
        vars(self).update(filename=(file.filename or "upload").replace("\0", ""), file=file.file)

    @property
    def data(self) -> bytes:
        file: BinaryIO = vars(self)["file"]
        file.seek(0)
        return file.read(MAX_IMAGE_BYTES + 1)


def read_upload(file: UploadFile) -> Upload:
    """Use it within `Runtime.compute`. A file past the limit is only read far enough to be refused."""
    return _Spooled(file)


def read_optional(file: UploadFile | None) -> Upload | None:
    return read_upload(file) if file else None
