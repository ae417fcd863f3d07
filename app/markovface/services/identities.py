"""Who is meant by a name, and who may have which name and external id."""

from markovface.core.domain import Details, Person
from markovface.core.errors import ConflictError
from markovface.core.names import clean_metadata, metadata_text
from markovface.storage.transaction import Contents


def named(contents: Contents, name: str) -> Person | None:
    found = contents.persons.named(name)
    if len(found) > 1:
        raise ConflictError("ambiguous_name", "Several persons have this name. Say which by their id or external id.")
    return found[0] if found else None


def holder(contents: Contents, details: Details) -> Person | None:
    """Whoever has the same external id or, like these details, none and the same name."""
    if details.external_id is not None:
        return contents.persons.with_external_id(details.external_id)
    return next(iter(contents.persons.named(details.name, without_external_id=True)), None)


def require_free(contents: Contents, details: Details, own: Person | None = None) -> None:
    """An external id is unique. Without one, a person cannot take a name that anybody has."""
    if details.external_id is not None:
        rivals = [*filter(None, [holder(contents, details)])]
    else:
        unchanged = own and (own.name, own.external_id) == (details.name, None)
        rivals = [] if unchanged else contents.persons.named(details.name)
    if any(own is None or rival.key != own.key for rival in rivals):
        raise taken(details)


def changed(person: Person, details: Details) -> Details | None:
    """The details, unless the person has them already. To Python, but not to JSON, 1 and true are the same."""
    same = details == person.details and metadata_text(details.metadata) == metadata_text(person.metadata)
    return None if same else details


def joined(person: Person, other: Details) -> Details | None:
    """`changed`, for a person who takes another's external id and keys of metadata where they lack their own."""
    metadata = clean_metadata(person.metadata | other.metadata | person.metadata)
    return changed(person, Details(person.name, person.external_id or other.external_id, metadata))


def taken(details: Details) -> ConflictError:
    if details.external_id is None:
        return ConflictError("name_taken", "Another person has this name. Namesakes need external ids.")
    return ConflictError("external_id_taken", "Another person has this external id.")
