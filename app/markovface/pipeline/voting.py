"""A name for a track, from its key frames."""

from collections.abc import Sequence
from dataclasses import dataclass

from markovface.core.domain import Reason
from markovface.pipeline.engine import Engine
from markovface.pipeline.fitting import aligned_face
from markovface.pipeline.index import Index
from markovface.pipeline.recognizer import Candidate
from markovface.pipeline.reranking import ModelOf
from markovface.pipeline.search import Query
from markovface.pipeline.stored_face import restore
from markovface.pipeline.track import KeyFrame

_SHARES = (3, 1, 1)  # of the false match rate, for a track's best frames. A plain majority named a sixth fewer tracks


@dataclass(frozen=True)
class Vote:
    """A track's match, or the reason why it has none."""

    match: Candidate | None
    reason: Reason | None = None


def vote(
    keys: Sequence[KeyFrame], engine: Engine, index: Index, model_of: ModelOf, *, same_engine: bool = True
) -> Vote:
    """The person whom a key frame matches, and whom most of them rank first.

    The frames share the false match rate out among themselves, so it holds for the track however alike they are.
    Unless `same_engine` observed them, they are observed again.
    """
    qualities = {key: key.observation.quality.score for key in keys if key.observation}
    keys = (sorted(qualities, key=lambda key: -qualities[key]) or keys)[: len(_SHARES)]
    rate, found = engine.recognizer.decision.false_match_rate / max(sum(_SHARES[: len(keys)]), 1), []
    for key, share in zip(keys, _SHARES, strict=False):
        marks = restore(key.face, engine.finder)
        face = key.observation if key.observation and same_engine else engine.observer.observe(aligned_face(marks))
        found.append(
            engine.recognizer.identify(face, marks, index, model_of, Query(top_k=1, false_match_rate=rate * share))
        )
    if any(one.reason is Reason.AMBIGUOUS for one in found):
        return Vote(None, Reason.AMBIGUOUS)
    if not (matches := [one.match for one in found if one.match]):
        return Vote(None, found[0].reason if found else Reason.LOW_QUALITY if len(index) else Reason.NOBODY_ENROLLED)
    best = min(matches, key=lambda match: match.stranger_rate)
    agreeing = sum(one.candidates[0].entry.id == best.entry.id for one in found if one.candidates)
    if any(match.entry.id != best.entry.id for match in matches) or 2 * agreeing <= len(found):
        return Vote(None, Reason.AMBIGUOUS)
    return Vote(best)
