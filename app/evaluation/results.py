"""What an evaluation writes to results.json. Rates are percentages."""

from pydantic import BaseModel

from app.domain import FeatureKind, Mode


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
    rank_curves: dict[str, list[float]]
    ablation: dict[str, float]
    open_set: list[OpenSet]
    reliability: list[Reliability]  # in `mixture` mode


class Results(BaseModel):
    data_set: str
    seed: int
    false_match_rate: float
    persons: int
    gallery_photos: int
    refused_photos: int
    probes: int
    stranger_photos: int
    detection_failures: int
    alignment: dict[str, dict[str, float | None]] | None  # Table 1, if the probes have landmarks
    features: dict[FeatureKind, FeatureResults]
    problems: list[str]
