"""What an evaluation writes to results.json. Rates are percentages."""

from typing import Literal

from pydantic import BaseModel

from markovface.core.domain import DetectorKind, FeatureKind, Mode
from markovface.research.evaluation.protocol.results import ProtocolResults

FixedGallery = Literal["whole", "every second person"]
GroupGallery = Literal["whole", "group alone", "guests"]
PoorCase = Literal["probes", "both", "one of ten"]


class Rate(BaseModel):
    """How often something happened, with its 95% interval."""

    percent: float
    low: float
    high: float
    events: int
    searches: int


class Errors(BaseModel):
    """The errors of some searches. A rate is None if no search could have made that error."""

    fpir: Rate | None  # strangers who got a name
    fnir: Rate | None  # enrolled persons who did not get their own
    wrong_name: Rate | None  # enrolled persons who got another's
    rank_1: float | None

    @property
    def named(self) -> float | None:
        return round(100 - self.fnir.percent, 2) if self.fnir else None


class OpenSet(Errors):
    """Random galleries of one size: at the service's own threshold, and as a curve over all thresholds."""

    mode: Mode
    size: int
    curve: list[tuple[float, float]]  # FPIR, FNIR


class FixedErrors(Errors):
    """One gallery, searched at one false match rate."""

    gallery: FixedGallery
    mode: Mode
    false_match_rate: float


class GroupErrors(Errors):
    """The photos that have one word in their `group`."""

    group: str
    gallery: GroupGallery


class ConditionErrors(Errors):
    """Photos that were all made poor in one way."""

    condition: str
    poor: PoorCase


class Reliability(BaseModel):
    """The searches whose first candidate had a confidence in one range, with strangers weighted to half of all."""

    low: float
    high: float
    mean_confidence: float
    right: float
    searches: int


class QualityResults(BaseModel):
    """Misses among as many clean probes as poor ones, and among the four fifths with the best `quality.score`."""

    searches: int
    missed: float
    missed_after: float
    least_possible: float  # if only misses were rejected


class EnrollmentResults(BaseModel):
    """The checks of an enrollment."""

    others_accepted: Rate | None  # as a person with one photo stored
    own_refused: Rate | None  # the same
    first_photos_refused: Rate | None  # persons whose photos, sent together, seem to hold an outsider
    outsider_caught: Rate | None  # in place of the last of those photos


class FeatureResults(BaseModel):
    """All that was measured of recognition with one kind of features. A section that was not run is empty."""

    false_match_rate: float
    detector: DetectorKind
    rank_curves: dict[str, list[float]] = {}
    ablation: dict[str, float] = {}
    open_set: list[OpenSet] = []
    reliability: list[Reliability] = []  # in `mixture` mode
    fixed: list[FixedErrors] = []
    groups: list[GroupErrors] = []
    all_photos: Errors | None = None  # the whole gallery, with default settings
    one_photo: Errors | None = None  # the same, with only each person's first photo enrolled
    enrollment: EnrollmentResults | None = None
    conditions: list[ConditionErrors] = []
    second_look: dict[str, dict[str, float]] = {}  # poor probes named rightly, by step and condition
    quality: QualityResults | None = None

    @property
    def poor_named(self) -> float | None:
        """Poor probes that are named rightly in the clean gallery: the mean over the conditions."""
        named = [row.named for row in self.conditions if row.poor == "probes" and row.named is not None]
        return round(sum(named) / len(named), 2) if named else None


class PoseResults(BaseModel):
    """One pose model, on the faces of one source of boxes."""

    model: str
    boxes: str  # "detector" or "given"
    photos: int
    found: float
    exact: float
    within_one: float
    yaw_error: float | None  # mean degrees, where a face was found
    pitch_error: float | None  # the same, where the set and the model have a pitch
    mean_confidence: float  # to hold against `exact`
    confusion: list[list[int]]  # true orientation by estimated, each from -4 to 4


class SweepResults(BaseModel):
    """Counts of sweeps, and mean errors in degrees."""

    sweeps: int
    one_track: int  # over all frames
    named_rightly: int
    named_wrongly: int
    yaw_error: float | None
    frame_yaw_error: float | None  # without smoothing over the track


class Results(BaseModel):
    """One evaluation. The counts, the alignment and the pose are those of the first kind of features."""

    data_set: str
    seed: int
    detector: DetectorKind
    persons: int = 0
    gallery_photos: int = 0
    refused_photos: int = 0
    probes: int = 0
    stranger_photos: int = 0
    detection_failures: int = 0
    alignment: dict[str, dict[str, float | None]] | None = None  # Table 1, if the probes have landmarks
    features: dict[FeatureKind, FeatureResults] = {}
    pose: list[PoseResults] = []  # if the probes have a yaw
    sweeps: dict[FeatureKind, SweepResults] = {}
    protocol: ProtocolResults | None = None  # if asked for, and enough persons have landmarks
    problems: list[str] = []
