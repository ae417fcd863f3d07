"""Options and replies of the routes that look at a photo."""

from pydantic import BaseModel, Field

from markovface.api.schemas.common import FalseMatchRate, MinFace, Time
from markovface.core.domain import Defect, Mode, Reason
from markovface.core.limits import MAX_CANDIDATES, MAX_STAMP_LENGTH, MAX_VISIT_SECONDS


class SeekOptions(BaseModel):
    """The query of every route that seeks faces."""

    min_face: MinFace = None


class DetectOptions(SeekOptions):
    """The query of POST /detect."""

    embedding: bool = Field(False, description="Adds each face's vector.")


class MatchOptions(SeekOptions):
    """The query of every route that names faces."""

    false_match_rate: FalseMatchRate = None


class KeepOptions(MatchOptions):
    """The query of every route that can keep faces as sightings."""

    keep: bool = Field(False, description="Keeps each face's crop and measures. It needs a `record` key.")
    source: str | None = Field(None, description="Needed with `keep`: your own text, such as a path or a camera.")
    seen_at: Time | None = Field(None, description="When the photo was taken, or the video began. By default now.")
    file_clock: int | None = Field(
        None, gt=-1440, lt=1440, description="Prefers the file's own time. Minutes east of UTC, if that has no zone."
    )
    stamp: str | None = Field(
        None, min_length=1, max_length=MAX_STAMP_LENGTH, description="Says that `source` is one file, of this version."
    )


class SearchOptions(DetectOptions, KeepOptions):
    """The query of POST /recognize."""

    top_k: int = Field(5, ge=1, le=MAX_CANDIDATES, description="Candidates returned for each face.")
    mode: Mode = Mode.MIXTURE
    shortlist: str = Field(
        "auto", pattern=r"^(auto|all|[1-9][0-9]{0,8})$", description="States of the chain: `auto`, `all` or a number."
    )
    explain: bool = Field(False, description="Adds `chain` to each face.")
    seconds: float | None = Field(
        None, ge=0, le=MAX_VISIT_SECONDS, description="With `keep`: how long the face stayed before a camera."
    )


class ImageSize(BaseModel):
    """Of the upright photo, in pixels."""

    width: int
    height: int
    min_face: int | None = Field(description="The height of the smallest face sought. Null with `box` or `landmarks`.")


class Box(BaseModel):
    """A rectangle in the upright photo's pixels, from its top left."""

    x: int
    y: int
    width: int
    height: int


class Pose(BaseModel):
    """Which way a head is turned."""

    yaw: float = Field(description="Degrees, positive when the nose points to the image's right.")
    orientation: int = Field(ge=-4, le=4, description="The yaw in steps of 22.5°.")
    pitch: float | None = Field(description="Degrees, positive when the nose points up. An older sighting has none.")
    roll: float = Field(description="Degrees, clockwise.")
    confidence: float = Field(description="The probability that `orientation` is exactly right.")


class Quality(BaseModel):
    """How fit a face is for recognition."""

    score: float = Field(ge=0, le=1, description="The chance that a face like this stands out from strangers.")
    problems: list[Defect]


class Match(BaseModel):
    """The person whom a face is recognised as."""

    person_id: str
    name: str
    external_id: str | None
    confidence: float = Field(description="The probability of this name, if half of all photos show strangers.")


class Candidate(Match):
    """A ranked person, who need not be the match. The chain's figures are null outside the chain."""

    stranger_rate: float = Field(
        description="The share of strangers who score this high. A match needs no more than the false match rate."
    )
    distance: float = Field(description="d_ii: under the person's own D-ASM, or under GP-ASM outside the chain.")
    initial_probability: float | None = Field(description="π0(i)")
    probability: float | None = Field(description="π(i)")
    combined_distance: float | None = Field(description="Equation 15: d_ii (1 - π(i))")


class Chain(BaseModel):
    """The Markov chain behind a ranking."""

    states: list[str] = Field(description="Person ids, in bottom-up order.")
    initial: list[float]
    distances: list[list[float]] = Field(description="[i][j]: to person j under person i's alignment.")
    transition: list[list[float]]
    limit: list[float]
    alignments: list[list[tuple[float, float]]] = Field(description="Each state's landmarks.")


class DetectedFace(BaseModel):
    """One face of a photo."""

    box: Box
    landmarks: list[tuple[float, float]] | None = Field(description="76 points in MUCT order; null if turned too far.")
    pose: Pose
    quality: Quality
    embedding: list[float] | None = Field(description="If it was asked for, and the features can take this face.")


class RecognizedFace(DetectedFace):
    """One face of a photo, with who it is."""

    match: Match | None = Field(description="Null for a stranger.")
    reason: Reason | None = Field(description="Why `match` is null.")
    candidates: list[Candidate]
    chain: Chain | None = Field(description="With `explain`, if a chain ran.")
    sighting_id: str | None = Field(description="With `keep`, unless the face is past the collection's `keep_days`.")


class DetectReply(BaseModel):
    """Every face of a photo, largest first."""

    image: ImageSize
    model: str = Field(description="Embeddings can only be compared if this is the same.")
    faces: list[DetectedFace]


class RecognizeReply(BaseModel):
    """Every face of a photo, largest first, with who it is."""

    image: ImageSize
    model: str = Field(description="Embeddings can only be compared if this is the same.")
    false_match_rate: float = Field(description="The one that was applied.")
    faces: list[RecognizedFace]


class VerifyReply(BaseModel):
    """Whether a face is one given person's."""

    match: bool = Field(description="Whether it is the same person, within the false match rate.")
    reason: Reason | None = Field(description="Why `match` is false.")
    confidence: float
    stranger_rate: float = Field(description="The share of strangers who score this high.")
    distance: float
    image: ImageSize
    box: Box = Field(description="The face in `image` that was compared.")
    quality: Quality = Field(description="Of that face.")
