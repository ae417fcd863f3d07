"""The rules for giving a person more samples, which enrollment, merging and import share."""

from collections.abc import Iterable

from markovface.core.domain import Person, Sample
from markovface.core.errors import TooLargeError
from markovface.core.limits import MAX_SAMPLES_PER_PERSON
from markovface.storage.repository import Repository


def check_sample_count(count: int) -> None:
    if count > MAX_SAMPLES_PER_PERSON:
        raise TooLargeError("too_many_samples", f"A person has at most {MAX_SAMPLES_PER_PERSON} samples.")


def copy_new_samples(repository: Repository, person: Person, samples: Iterable[Sample]) -> int:
    """Those whose photo the person does not have yet. Returns how many that were."""
    known = {sample.digest for sample in repository.samples(person)}
    fresh = {sample.digest: sample for sample in samples if sample.digest not in known}
    check_sample_count(len(known) + len(fresh))
    for sample in fresh.values():
        repository.copy_sample(person, sample)
    return len(fresh)
