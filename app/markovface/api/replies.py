"""From the services' records to the bodies of replies."""

import base64
from typing import Any

from markovface.api.schemas import faces, persons, sightings, videos
from markovface.core import domain
from markovface.core.arrays import Array
from markovface.pipeline.observation import FaceObservation
from markovface.pipeline.recognizer import Candidate, Identification
from markovface.pipeline.reranking import TopDown
from markovface.pipeline.sighting import Sighting
from markovface.services.enrollment import Enrolled
from markovface.services.faces import Scene
from markovface.services.indexing import IndexedTrack
from markovface.services.recognition import Recognized
from markovface.services.sightings import Found
from markovface.vision.geometry.box import Box


def box(found: Box) -> faces.Box:
    x, y = round(found.x), round(found.y)
    return faces.Box(x=x, y=y, width=round(found.x + found.width) - x, height=round(found.y + found.height) - y)


def detection(scene: Scene[FaceObservation], options: faces.DetectOptions) -> faces.DetectReply:
    found = [_detected(face, face.landmarks, options) for face in scene.faces]
    return faces.DetectReply(image=_image(scene), model=scene.tag, faces=found)


def recognition(result: Recognized, options: faces.SearchOptions) -> faces.RecognizeReply:
    scene = result.scene
    found = [
        faces.RecognizedFace(
            **dict(_detected(one.face, one.landmarks, options)),
            match=_match(one.match),
            reason=one.reason,
            candidates=[faces.Candidate.model_validate(_who(c) | vars(c)) for c in one.candidates],
            chain=_chain(one.top_down) if options.explain and one.top_down else None,
            sighting_id=None,
        )
        for one in scene.faces
    ]
    return faces.RecognizeReply(
        image=_image(scene), model=scene.tag, false_match_rate=result.false_match_rate, faces=found
    )


def verification(scene: Scene[Identification]) -> faces.VerifyReply:
    (found,) = scene.faces
    best = found.candidates[0]
    return faces.VerifyReply(
        match=found.match is not None,
        reason=found.reason,
        confidence=best.confidence,
        stranger_rate=best.stranger_rate,
        distance=best.distance,
        image=_image(scene),
        box=box(found.face.box),
        quality=_quality(found.face.quality),
    )


def person(stored: domain.Person) -> persons.Person:
    return persons.Person.model_validate(stored, from_attributes=True)


def sample(stored: domain.Sample) -> persons.Sample:
    return persons.Sample(
        id=stored.id,
        filename=stored.filename,
        landmark_source=stored.face.landmark_source,
        quality=_quality(stored.quality) if stored.quality else None,
        created_at=stored.created_at,
    )


def sample_detail(stored: domain.Sample) -> persons.SampleDetail:
    return persons.SampleDetail(
        **dict(sample(stored)),
        image=base64.b64encode(stored.face.image).decode(),
        landmarks=[point and (round(point[0], 2), round(point[1], 2)) for point in stored.face.listed_points],
        labelled=stored.face.labelled.tolist(),
    )


def enrollment(enrolled: Enrolled) -> persons.EnrollReply:
    warnings = [persons.EnrollWarning(**vars(warning)) for warning in enrolled.warnings]
    return persons.EnrollReply(
        person=person(enrolled.person), samples=[*map(sample, enrolled.samples)], warnings=warnings
    )


def track(found: IndexedTrack, sighting_id: str | None) -> videos.Track:
    return videos.Track(
        sighting_id=sighting_id,
        match=_match(found.match),
        reason=found.reason,
        start=round(found.start, 3),
        end=round(found.end, 3),
        frames=[
            videos.Frame(
                time=round(f.time, 3),
                box=box(f.box),
                yaw=round(f.yaw, 1),
                orientation=f.orientation,
                pitch=round(f.pitch, 1),
            )
            for f in found.frames
        ],
        segments=[
            videos.Segment(start=round(s.start, 3), end=round(s.end, 3), orientation=s.orientation)
            for s in found.segments
        ],
    )


def sighting(stored: Sighting) -> sightings.Sighting:
    start, end = (None if time is None else round(time, 3) for time in (stored.occasion.start, stored.occasion.end))
    return sightings.Sighting(
        id=stored.id,
        source=stored.occasion.source,
        seen_at=stored.occasion.seen_at,
        start=start,
        end=end,
        match=faces.Match.model_validate(vars(stored.match)) if stored.match else None,
        confirmed=stored.confirmed,
        group_id=stored.group_id,
        box=box(stored.box),
        pose=faces.Pose(**vars(stored.pose)),
        quality=_quality(stored.quality),
    )


def found_sightings(found: Found) -> sightings.FindReply:
    (face,) = found.scene.faces
    return sightings.FindReply(
        image=_image(found.scene),
        box=box(face.box),
        quality=_quality(face.quality),
        false_match_rate=found.false_match_rate,
        items=[sightings.FoundSighting(**dict(sighting(one)), stranger_rate=rate) for one, rate in found.hits],
    )


def _image(scene: Scene[Any]) -> faces.ImageSize:
    return faces.ImageSize(width=scene.width, height=scene.height, min_face=scene.min_face)


def _detected(face: FaceObservation, landmarks: Array, options: faces.DetectOptions) -> faces.DetectedFace:
    return faces.DetectedFace(
        box=box(face.box),
        landmarks=landmarks.round(2).tolist() if face.aligned else None,
        pose=faces.Pose(**vars(face.pose)),
        quality=_quality(face.quality),
        embedding=face.features.vector.tolist() if options.embedding and face.features else None,
    )


def _quality(quality: domain.Quality) -> faces.Quality:
    return faces.Quality(score=round(quality.score, 4), problems=list(quality.problems))


def _who(candidate: Candidate) -> dict[str, Any]:
    return {"person_id": candidate.entry.id, "name": candidate.entry.name, "external_id": candidate.entry.external_id}


def _match(candidate: Candidate | None) -> faces.Match | None:
    return faces.Match(**_who(candidate), confidence=candidate.confidence) if candidate else None


def _chain(top_down: TopDown) -> faces.Chain:
    arrays = {name: array.tolist() for name, array in vars(top_down.chain).items()}
    states = [state.id for state in top_down.states]
    return faces.Chain(states=states, alignments=top_down.landmarks.round(2).tolist(), **arrays)
