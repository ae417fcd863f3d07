"""The users' own text: names, external ids, labels and metadata, in the form in which each is stored and compared."""

import json
import os
import re
import unicodedata

from markovface.core.domain import Details, Metadata
from markovface.core.errors import InputError
from markovface.core.limits import (
    MAX_COLLECTION_NAME_LENGTH,
    MAX_METADATA_BYTES,
    MAX_METADATA_DEPTH,
    MAX_NAME_LENGTH,
    MAX_SOURCE_LENGTH,
)

# Letters that Unicode does not take apart, but that people type without their stroke or as two.
_PLAIN = str.maketrans(dict(zip("øłđðħıŧ’ʼ", "olddhit''", strict=True)) | {"æ": "ae", "œ": "oe", "þ": "th"})
_BLANKS = "\u115f\u1160\u2800\u3164\uffa0"  # letters and a symbol without any ink
_CONTROLS = re.compile("[\0-\t\v-\x1f\x7f-\x9f\ud800-\udfff]")
_DIRECTIONS = re.compile("[\u202a-\u202e\u2066-\u2069]")
_MOST_FOLDED = 600  # characters, which fit a row of PostgreSQL's index. One ligature can stand for eighteen


def normal_name(text: str) -> str:
    """Names and external ids are compared in this form."""
    return unicodedata.normalize("NFC", text).strip()


def folded(text: str) -> str:
    """Without case and accents. Names are searched and sorted in this form."""
    letters = (c for c in unicodedata.normalize("NFKD", text).casefold() if not unicodedata.combining(c))
    return unicodedata.normalize("NFC", "".join(letters)).translate(_PLAIN)[:_MOST_FOLDED]


def clean_name(text: str) -> str:
    name = _cleaned(text, "bad_name", "A name")
    if all(unicodedata.category(one)[0] in "MZ" or unicodedata.category(one) == "Cf" or one in _BLANKS for one in name):
        raise InputError("bad_name", "A name needs a character that can be seen.")
    return name


def displayed(text: str) -> str:
    """For a terminal, a table or a subtitle: control characters are spelt out, and nothing turns the text after it."""
    return _CONTROLS.sub(lambda found: f"\\x{ord(found[0]):02x}", _DIRECTIONS.sub("", text))


def clean_external_id(text: str) -> str:
    return _cleaned(text, "bad_external_id", "An external id")


def clean_label(text: str) -> str:
    return _cleaned(text, "bad_label", "A label")


def clean_source(text: str) -> str:
    """It stays exactly as it is, since it may be the path of a file."""
    if not text.strip() or len(text) > MAX_SOURCE_LENGTH or not _is_plain(text):
        detail = f"A source has 1 to {MAX_SOURCE_LENGTH} characters, and no control characters or broken Unicode."
        raise InputError("bad_source", detail)
    return text


def printable_source(path: "str | os.PathLike[str]") -> str:
    """A file system can hold names that are not Unicode, or have control characters. Two such stay different."""
    text = os.fsencode(path).decode(errors="backslashreplace")
    return "".join(one if _is_plain(one) else f"\\x{ord(one):02x}" for one in text)


def clean_collection_name(text: str) -> str:
    """It must be one segment of a path."""
    name = _cleaned(text, "bad_collection_name", "A collection's name", MAX_COLLECTION_NAME_LENGTH)
    if "/" in name or name in (".", ".."):
        raise InputError("bad_collection_name", "A collection's name cannot hold a slash, or be `.` or `..`.")
    return name


def clean_details(details: Details, *, is_stored: bool = False) -> Details:
    """A name that `is_stored` may be invisible, as an earlier release let it be."""
    name = _cleaned(details.name, "bad_name", "A name") if is_stored else clean_name(details.name)
    external_id = None if details.external_id is None else clean_external_id(details.external_id)
    return Details(name, external_id, clean_metadata(details.metadata))


def clean_metadata(value: object) -> Metadata:
    """As it will be read back."""
    if not isinstance(value, dict):
        raise _bad_metadata()
    level: list[object] = [value]
    try:
        text = metadata_text(value)
        size = len(text.encode())
    except (TypeError, ValueError, RecursionError):
        raise _bad_metadata() from None
    for _ in range(MAX_METADATA_DEPTH):
        inner = (one.values() if isinstance(one, dict) else one for one in level if isinstance(one, dict | list))
        level = [item for items in inner for item in items]
    if size > MAX_METADATA_BYTES or any(isinstance(one, dict | list) for one in level):
        raise _bad_metadata()
    return dict(json.loads(text))


def parse_metadata(text: str) -> Metadata:
    try:
        return clean_metadata(json.loads(text))
    except (ValueError, RecursionError):
        raise _bad_metadata() from None


def metadata_text(metadata: Metadata) -> str:
    return json.dumps(metadata, ensure_ascii=False, allow_nan=False, separators=(",", ":"))


def _bad_metadata() -> InputError:
    limits = f"{MAX_METADATA_BYTES >> 10} KB and {MAX_METADATA_DEPTH} levels"
    return InputError("bad_metadata", f'`metadata` is a JSON object, such as {{"team": "night"}}, of up to {limits}.')


def _cleaned(text: str, code: str, what: str, most: int = MAX_NAME_LENGTH) -> str:
    text = normal_name(text)
    if not 0 < len(text) <= most:
        raise InputError(code, f"{what} has 1 to {most} characters, not counting outer spaces.")
    if not _is_plain(text):
        raise InputError(code, f"{what} cannot hold control characters or broken Unicode.")
    return text


def _is_plain(text: str) -> bool:
    return not any(unicodedata.category(character) in ("Cc", "Cs") for character in text)
