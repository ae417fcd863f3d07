"""Everything that looks at a photo, put together for one kind of features."""

import io
import math
from dataclasses import dataclass, replace

from PIL import Image

from markovface.core.domain import DetectorKind, FeatureKind, Quality, StoredFace
from markovface.core.settings import Settings
from markovface.pipeline.decision import Decision
from markovface.pipeline.finder import FaceFinder
from markovface.pipeline.fitting import Face, aligned_face
from markovface.pipeline.grouping import Grouper
from markovface.pipeline.index import Entry, Index, MemoryIndex
from markovface.pipeline.learning import Contribution, Learner
from markovface.pipeline.membership import Membership
from markovface.pipeline.observation import FaceObservation, Observer
from markovface.pipeline.recognizer import Identification, Recognizer
from markovface.pipeline.reranking import JudgedReranker, ModelOf, NetworkReranker, Reranker
from markovface.pipeline.search import Query
from markovface.pipeline.second_look import SecondLook
from markovface.pipeline.stored_face import restore
from markovface.vision.asm.general import Alignment
from markovface.vision.features.sface import SFaceFeatures
from markovface.vision.geometry.similarity import Similarity
from markovface.vision.imaging.decode import decode
from markovface.vision.matching.calibration import Calibration
from markovface.vision.models import ModelStore
from markovface.vision.pose.estimator import PoseEstimator


@dataclass(frozen=True)
class _Defaults:
    detector: DetectorKind
    false_match_rate: float
    joining_rate: float  # see Membership.rate
    grouping_rate: float  # see Grouper.rate. With it, 99.5% of the pairs of training faces in a group are one person


_LINEAR = _Defaults(DetectorKind.HAAR, 0.01, 0.08, 0.005)
_NEURAL = _Defaults(DetectorKind.YUNET, 0.001, 0.015, 0.001)


@dataclass(frozen=True, eq=False)
class Study:
    """A face that is to be a sample: what was seen in it, and what it would add to its person."""

    marks: Alignment
    observation: FaceObservation
    contribution: Contribution

    @property
    def quality(self) -> Quality:
        return self.observation.quality


@dataclass(frozen=True, eq=False)
class Engine:
    """The parts of the pipeline, in the order in which a photo meets them. Threads may share one."""

    finder: FaceFinder
    observer: Observer
    recognizer: Recognizer
    membership: Membership
    grouper: Grouper
    learner: Learner
    sample_pose: PoseEstimator  # always the default model, so that no setting changes what is stored

    @property
    def knows_profiles(self) -> bool:
        """Whether samples may lack a shape. Every calibration that has a second look has also seen such."""
        return self.recognizer.second_look is not None

    @property
    def enrolls_profiles(self) -> bool:
        """Only YuNet gives the five points that align them."""
        return self.knows_profiles and self.finder.kind is DetectorKind.YUNET

    @property
    def dimensions(self) -> int:
        """Of a face's vector."""
        return self.observer.embedder.dimensions

    @property
    def sees_colour(self) -> bool:
        """Whether any part does, when a face is only searched."""
        observer = self.observer
        return self.finder.kind is DetectorKind.YUNET or observer.embedder.sees_colour or bool(observer.pose.segmenters)

    def tuned(self, false_match_rate: float | None = None, min_face: int | None = None) -> "Engine":
        """With a collection's or a request's own settings, where it has any."""
        engine = replace(self, finder=replace(self.finder, min_face=min_face)) if min_face else self
        if false_match_rate is None:
            return engine
        decision = replace(self.recognizer.decision, false_match_rate=false_match_rate)
        return replace(
            engine,
            recognizer=replace(self.recognizer, decision=decision),
            membership=replace(self.membership, decision=decision),
            grouper=replace(self.grouper, decision=decision),
        )

    def observe(self, face: Face) -> FaceObservation:
        observation = self.observer.observe(face)
        face.marks.frame.release()
        return observation

    def observe_stored(self, face: StoredFace) -> FaceObservation:
        """In the pixels of its crop. It need not be aligned."""
        return self.observe(aligned_face(restore(face, self.finder)))

    def identify(self, face: Face, index: Index, model_of: ModelOf, query: Query) -> Identification:
        found = self.recognizer.identify(self.observer.observe(face), face.marks, index, model_of, query)
        face.marks.frame.release()
        return found

    def study(self, face: StoredFace | Face, log_odds: float = math.inf) -> Study:
        """`log_odds` are the finder's, for a stored face that has just been cut out.

        A profile that other features have enrolled gets the best shape that its five points allow.
        """
        face = aligned_face(restore(face, self.finder), log_odds) if isinstance(face, StoredFace) else face
        if face.marks.partial and not self.knows_profiles:
            face = replace(face, marks=self.finder.general.complete(face.marks.frame.picture, face.marks.points))
        observation = replace(self.observer, pose=self.sample_pose).observe(face)
        assert observation.features is not None
        return Study(face.marks, observation, self.learner.contribution(face.marks, observation.features))

    def gallery_of(self, reference: Study) -> tuple[Index, ModelOf]:
        """One nameless person, known from one face."""
        person = self.learner.learn_from(reference.contribution)
        return MemoryIndex([Entry("", "", person.features)]), lambda _: person.model

    def exercise(self) -> None:
        """Runs every step on a blank photo, which loads this thread's networks and compiles or loads the kernels."""
        Image.new("RGB", (640, 480)).save(blank := io.BytesIO(), "JPEG")
        picture, general = decode(blank.getvalue()), self.finder.general
        self.finder.find(picture)
        face = aligned_face(general.refine(general.locate(picture, Similarity(60, 320 + 240j))))
        person = self.learner.learn_from(self.study(face).contribution)
        index = MemoryIndex(Entry(str(number), "", person.features) for number in range(32))
        self.identify(face, index, lambda _: person.model, Query(shortlist=2))


def model_store(settings: Settings) -> ModelStore:
    return ModelStore.open(settings.trained_models, settings.model_dir, settings.threads)


def build_finder(store: ModelStore, detector: DetectorKind, smallest: float | None) -> FaceFinder:
    return FaceFinder(store.general(), store.face_check(), store.cascade(), store.detector(detector), smallest)


def build_engine(store: ModelStore, settings: Settings, kind: FeatureKind) -> Engine:
    """The one place that knows which parts go with which features."""
    neural = kind is FeatureKind.SFACE
    defaults = _NEURAL if neural else _LINEAR
    finder = build_finder(store, settings.detector or defaults.detector, settings.min_face_size)
    embedder, scorer, prior, judge = store.embedder(kind), store.scorer(kind), store.prior(), store.judge()
    reranker: Reranker = (
        NetworkReranker(prior, embedder, scorer)
        if neural
        else JudgedReranker(prior, embedder, scorer, store.general(), judge)
    )
    second_look = None
    if isinstance(embedder, SFaceFeatures) and isinstance(scorer, Calibration) and scorer.second_looks:
        second_look = SecondLook(finder.cascade, prior, judge, embedder, scorer, scorer.second_looks)
    decision = Decision(scorer, settings.false_match_rate or defaults.false_match_rate)
    return Engine(
        finder,
        Observer(store.pose(settings.pose_model), store.assessor(), embedder, scorer),
        Recognizer(scorer, reranker, decision, second_look),
        Membership(decision, defaults.joining_rate, embedder.pools_samples),
        Grouper(decision, defaults.grouping_rate, embedder.pools_samples),
        Learner(prior, judge, embedder.pools_samples),
        store.pose(),
    )
