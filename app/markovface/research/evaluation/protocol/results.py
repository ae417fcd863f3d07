"""What the protocol writes to results.json."""

from typing import Literal

from pydantic import BaseModel

PersonalKind = Literal["alone", "prior"]  # a D-ASM from the person's photos alone, or shrunk toward a prior
Source = Literal["other group", "train, first photos", "train, random photos"]


class Estimate(BaseModel):
    """A mean or a ratio, with the 95% interval from resampling the searched persons."""

    value: float
    low: float
    high: float


class AlignmentRow(BaseModel):
    """A row of Table 1. The keys are its columns."""

    model: str  # the paper's name for the row
    kind: PersonalKind | None  # None for GP-ASM
    errors: dict[str, Estimate]
    ratios: dict[str, Estimate]  # to GP-ASM's


class RankRow(BaseModel):
    """Rank-1 with PCA, in percent."""

    method: str
    kind: PersonalKind | None  # None if no D-ASM is used
    rank_1: Estimate
    gain: Estimate  # points over GP-ASM, on the same probes


class CurvePoint(BaseModel):
    """AllErr on all probes, when GP-ASM and the prior have learned from so many persons."""

    persons: int
    source: Source
    general: Estimate
    personal: Estimate  # the person's own D-ASM, with the prior
    ratio: Estimate  # of that to GP-ASM's
    alone_ratio: Estimate  # of their D-ASM without a prior, whose error is the same at every point


class ProtocolResults(BaseModel):
    """The experiments of Zhao and Chua, with each group's models trained on the other group."""

    groups: list[list[str]]  # the persons of each
    probes: int
    undetected: int  # probes whose box came from their labels
    alignment: list[AlignmentRow]
    ranks: list[RankRow]
    curve: list[CurvePoint]
    problems: list[str]  # why labelled photos were left out
