"""Which experiments an evaluation runs."""

from collections.abc import Set
from dataclasses import dataclass
from enum import StrEnum


class Section(StrEnum):
    """A part of the report that can be run alone. One for which the set has no photos is left out."""

    SIZES = "sizes"
    FIXED = "fixed"
    GROUPS = "groups"
    ONE_PHOTO = "one-photo"
    ENROLLMENT = "enrollment"
    POOR_PROBES = "poor-probes"
    POOR_GALLERY = "poor-gallery"
    SECOND_LOOK = "second-look"
    RANKS = "ranks"
    ALIGNMENT = "alignment"
    POSE = "pose"
    SWEEPS = "sweeps"
    PROTOCOL = "protocol"


CONDITION_SECTIONS = frozenset({Section.POOR_PROBES, Section.POOR_GALLERY})  # each reads the photos six times more
USUAL_SECTIONS = frozenset(Section) - CONDITION_SECTIONS - {Section.SECOND_LOOK, Section.PROTOCOL}  # which take minutes
IDENTITY_SECTIONS = frozenset(Section) - {Section.POSE, Section.SWEEPS, Section.PROTOCOL}  # these enroll a gallery


@dataclass(frozen=True)
class Plan:
    """The options of one evaluation. A section's figures do not depend on which others are run."""

    sections: Set[Section] = USUAL_SECTIONS
    seed: int = 0
    poor_strangers: int | None = None  # the most photos of strangers that are searched in each poor condition
