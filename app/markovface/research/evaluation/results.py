"""What an evaluation writes to results.json. Rates are percentages."""

from pydantic import BaseModel

from markovface.core.domain import FeatureKind, Mode


class Rate(BaseModel):
    percent: float
    low: float  # the 95% interval
    high: float
    searches: int


class OpenSet(BaseModel):
    """At the service's own threshold, and as a curve over all thresholds."""

    mode: Mode
    size: int
    fnir: Rate
    wrong_name: Rate
    fpir: Rate | None
    curve: list[tuple[float, float]]  # FPIR, FNIR


class Reliability(BaseModel):
    """The searches whose first candidate had a confidence in one range, with strangers weighted to half of all."""

    low: float
    high: float
    mean_confidence: float
    right: float
    searches: int


class FeatureResults(BaseModel):
    false_match_rate: float
    rank_curves: dict[str, list[float]]
    ablation: dict[str, float]
    open_set: list[OpenSet]
    reliability: list[Reliability]  # in `mixture` mode


class PoseResults(BaseModel):
    model: str
    boxes: str  # "detector" or "given"
    photos: int
    found: float
    exact: float
    within_one: float
    yaw_error: float | None  # mean degrees, where a face was found
    mean_confidence: float  # to hold against `exact`
    confusion: list[list[int]]  # true orientation by estimated, each from -4 to 4


class Results(BaseModel):
    data_set: str
    seed: int
    persons: int = 0
    gallery_photos: int = 0
    refused_photos: int = 0
    probes: int = 0
    stranger_photos: int = 0
    detection_failures: int = 0
    alignment: dict[str, dict[str, float | None]] | None = None  # Table 1, if the probes have landmarks
    features: dict[FeatureKind, FeatureResults] = {}
    pose: list[PoseResults] = []  # if the probes have a yaw
    problems: list[str] = []
