"""Detection inside the mixture: what is too doubtful for the finder stands if it is recognised as somebody."""

from dataclasses import replace

from markovface.core.domain import Defect, Mode
from markovface.core.timing import stage
from markovface.pipeline.engine import Engine
from markovface.pipeline.finder import Findings, is_same
from markovface.pipeline.fitting import Face, aligned_face
from markovface.pipeline.index import Index
from markovface.pipeline.recognizer import Identification, one_face_each
from markovface.pipeline.reranking import ModelOf
from markovface.pipeline.search import Query
from markovface.vision.quality import FACE

Identified = tuple[Face, Identification]


def identify_all(findings: Findings, engine: Engine, index: Index, model_of: ModelOf, query: Query) -> list[Identified]:
    """Each face of a photo with who it is, largest first. A person is at most one of them.

    In `mixture` the enrolled persons may confirm a doubtful detection, or a shape that the face check has refused.
    """
    answers = one_face_each([engine.identify(face, index, model_of, query) for face in findings.faces])
    found = list(zip(findings.faces, answers, strict=True))
    if query.mode is not Mode.MIXTURE or not len(index):
        return found

    def confirmed(face: Face, rate: float) -> Identified | None:
        face = face if engine.observer.can_embed(face) else _with_forced_shape(face, engine)
        answer = engine.identify(face, index, model_of, replace(query, false_match_rate=rate))
        if not (answer.match and answer.face.features and answer.face.features.traits[FACE] > 0.5):
            return None
        named = (other.match.entry.id for _, other in found if other.match)
        return None if answer.match.entry.id in named else (face, answer)

    rate = engine.recognizer.rate_of(query)
    for place, (face, answer) in enumerate(found):
        if answer.face.features is None and Defect.TURNED not in answer.face.quality.problems:
            found[place] = confirmed(face, rate) or (face, answer)
    for face in findings.doubtful:  # they may all be one face's, or nobody's, so they share one rate
        more = confirmed(face, rate / len(findings.doubtful))
        if more and not any(is_same(more[0].box, other.box) for other, _ in found):
            found.append(more)
    return sorted(found, key=lambda pair: -pair[0].box.area)


def _with_forced_shape(face: Face, engine: Engine) -> Face:
    general = engine.finder.general
    with stage("align"):
        return aligned_face(general.refine(general.locate(face.marks.frame.picture, face.place)), face.log_odds)
