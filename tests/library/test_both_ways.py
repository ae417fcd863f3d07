"""One suite for `MarkovFace` on a local database and against a real server."""

import base64
import io
import json
import re
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

from markovface import ConflictError, InputError, MarkovFaceError, NotFoundError, RefusedError, TooLargeError
from markovface.library import inputs
from tests.faces import group_photo, no_face, opened, orl, points_file, saved, stored_as
from tests.library.conftest import photos
from tests.videos import encoded, walk

PROBE = orl(1, 7)
PIXELS = np.asarray(opened(PROBE).convert("RGB"))
PAIR = group_photo(orl(2, 6), orl(3, 7), zooms=[2, 1.3])
EYES = [[27.0, 52.0], [62.0, 52.0]]  # in the first photo of ORL's person 1
ODD_IDS = ["", " ", ".", "..", "a/b", "../persons", "%2F", "a?b#c", "é", "\0", "\n", "\ud800", "x" * 100_000, "0" * 32]


def failure(kind, code, call, *arguments, **options):
    with pytest.raises(MarkovFaceError) as caught:
        call(*arguments, **options)
    assert (type(caught.value), caught.value.code) == (kind, code), caught.value
    return caught.value


def name_in(faces, photo, **options):
    (face,) = faces.recognize(photo, **options).faces
    return face.match and face.match.name


def written(path, data):
    path.write_bytes(data)
    return path


def ada(faces):
    (person,) = faces.persons(name="Ada")
    return faces.person(person.id)


def test_recognize(faces):
    bob, stranger = faces.recognize(PAIR).faces
    assert (bob.match.name, bob.reason, bob.chain, len(bob.landmarks)) == ("Bob", None, None, 76)
    assert bob.quality.score > 0.5
    assert (stranger.match, stranger.reason) == (None, "not_alike")
    assert faces.recognize(no_face()).faces == []
    (face,) = faces.recognize(PROBE, top_k=1, mode="paper", shortlist=2, explain=True).faces
    assert (len(face.candidates), len(face.chain.states)) == (1, 2)


def test_a_box_is_a_reply_s_or_four_numbers(faces):
    bob, stranger = faces.detect(PAIR).faces
    assert name_in(faces, PAIR, box=bob.box) == "Bob"
    numbers = list(stranger.box.model_dump().values())
    for box in (tuple(numbers), np.array(numbers, np.float32)):
        assert [face.box for face in faces.detect(PAIR, box=box).faces] == [stranger.box]


def test_verify(faces):
    (bob,) = faces.persons(name="Bob")
    assert [faces.verify(photo, person_id=bob.id).match for photo in (orl(2, 7), PROBE)] == [True, False]
    assert [faces.verify(photo, opened(orl(2, 1))).match for photo in (orl(2, 3), PROBE)] == [True, False]
    assert faces.verify(PAIR, person_id=bob.id, select="largest").match
    assert not faces.verify(PAIR, person_id=bob.id, box=faces.detect(PAIR).faces[1].box).match


PHOTOS = {
    "text": lambda path: str(written(path, PROBE)),
    "path": lambda path: written(path, PROBE),
    "bytearray": lambda _: bytearray(PROBE),
    "memoryview": lambda _: memoryview(PROBE),
    "stream": lambda _: io.BytesIO(PROBE),
    "pillow": lambda _: opened(PROBE),
    "palette": lambda _: opened(PROBE).convert("P"),
    "rgb": lambda _: PIXELS,
    "rgba": lambda _: np.asarray(opened(PROBE).convert("RGBA")),
    "grey": lambda _: PIXELS[..., 0],
    "strided": lambda _: np.asfortranarray(PIXELS)[..., ::-1],
    **{f"exif-{n}": lambda _, n=n: opened(stored_as(opened(PROBE), n, "PNG")) for n in (2, 3, 6, 8)},
    "exif-tiff": lambda _: opened(stored_as(opened(PROBE), 6, "TIFF")),
}


@pytest.mark.parametrize("kind", PHOTOS)
def test_every_kind_of_photo_gives_the_same_reply(faces, kind, tmp_path):
    assert faces.detect(PHOTOS[kind](tmp_path / "photo")) == faces.detect(PROBE)


def test_an_open_file_stays_open_and_an_image_unchanged(faces, tmp_path):
    with written(tmp_path / "visitor.pgm", PROBE).open("rb") as file:
        assert name_in(faces, file) == "Ada"
        assert not file.closed
    turned = opened(stored_as(opened(PROBE), 6, "JPEG"))
    assert name_in(faces, turned) == "Ada"
    assert (turned.size, turned.getexif()[0x0112]) == ((112, 92), 6)


def test_an_array_too_large_to_send_raw_loses_nothing(faces, monkeypatch):
    monkeypatch.setattr(inputs, "_MOST_RAW_PIXELS", 100)
    assert faces.detect(PIXELS) == faces.detect(PROBE)


@pytest.mark.parametrize(
    ("photo", "words"),
    [
        (PIXELS / 255, "float64"),
        (PIXELS.transpose(2, 0, 1), "(3, 112, 92)"),
        (PIXELS[None], "(1, 112, 92, 3)"),
        (PIXELS.ravel(), "(30912,)"),
        (PIXELS[:0], "(0, 92, 3)"),
        (None, "NoneType"),
        ([[1, 2]], "list"),
        (Image.new("RGB", (0, 0)), "empty"),
        (opened(saved(opened(PROBE))[:2000]), "damaged"),
    ],
    ids=range(9),
)
def test_what_is_not_a_photo_is_named(faces, photo, words):
    assert words in failure(InputError, "unreadable_image", faces.recognize, photo).detail


def test_a_file_that_cannot_be_read(faces, tmp_path):
    with written(tmp_path / "photo.png", saved(opened(PROBE))).open(encoding="utf-8") as as_text:
        failure(InputError, "unreadable_file", faces.detect, as_text)
    for source in (tmp_path / "missing.jpg", tmp_path, "a\0b", as_text):
        assert failure(InputError, "unreadable_file", faces.detect, source).filename
    failure(InputError, "unreadable_file", faces.index_video, tmp_path / "missing.mp4")


LANDMARKS = {
    "path": lambda folder: written(folder / "1.json", points_file(EYES)),
    "pts": lambda folder: str(written(folder / "1.pts", b"version: 1\nn_points: 2\n{\n28 53\n63 53\n}\n")),
    "bytes": lambda _: points_file(EYES),
    "text-stream": lambda _: io.StringIO(points_file(EYES).decode()),
    "list": lambda _: EYES,
    "array": lambda _: np.array(EYES, np.float32),
    "named": lambda _: {"left_eye": np.array(EYES[0]), "right_eye": tuple(EYES[1]), "nose_tip": None},
    "nan": lambda _: np.array([*EYES, *[[np.nan, np.nan]] * 3]),
}


@pytest.mark.parametrize("kind", LANDMARKS)
def test_every_kind_of_landmarks(faces, kind, tmp_path):
    photo = written(tmp_path / "1.pgm", orl(1, 1))
    (face,) = faces.detect(photo, landmarks=LANDMARKS[kind](tmp_path)).faces
    assert [list(face.landmarks[pupil]) for pupil in (31, 36)] == EYES
    assert faces.recognize(photo, landmarks=LANDMARKS[kind](tmp_path)).faces[0].box == face.box
    reply = faces.enroll("Twin", [orl(1, 3), photo], landmarks=[None, LANDMARKS[kind](tmp_path)])
    assert [sample.landmark_source for sample in reply.samples] == ["automatic", "completed"]


def test_points_go_with_the_photo_at_their_place_even_if_names_repeat(faces, tmp_path):
    paths = []
    for number in (3, 1):
        (tmp_path / str(number)).mkdir()
        paths.append(written(tmp_path / str(number) / "face.pgm", orl(1, number)))
    reply = faces.enroll("Twin", paths, landmarks=[None, np.array(faces.detect(paths[1]).faces[0].landmarks)])
    assert [sample.landmark_source for sample in reply.samples] == ["automatic", "labelled"]
    reply = faces.enroll("Triplet", paths[1], landmarks=written(tmp_path / "face.json", points_file(EYES)))
    assert reply.samples[0].landmark_source == "completed"


@pytest.mark.parametrize(
    "kind",
    [
        lambda: orl(5, 1),
        lambda: opened(orl(5, 1)),
        lambda: np.asarray(opened(orl(5, 1)).convert("RGB")),
        lambda: np.asarray(opened(orl(5, 1)).convert("RGB"))[None],
        lambda: io.BytesIO(orl(5, 1)),
        lambda: iter([orl(5, 1)]),
    ],
    ids=["bytes", "pillow", "array", "stack", "stream", "iterator"],
)
def test_enroll_takes_one_photo_or_several(faces, kind):
    assert faces.enroll("Cy", kind()).person.samples == 1


def test_a_person_from_enrollment_to_erasure(faces, tmp_path):
    name = "Zoë & a/b\u2028?"
    first = faces.enroll(name, [written(tmp_path / "é 1.pgm", orl(5, 1)), *photos(5, [2, 3, 4])])
    cy, sample = first.person, first.samples[0]
    assert (cy.name, sample.filename, name_in(faces, orl(5, 7))) == (name, "é 1.pgm", name)
    again = faces.enroll(None, photos(5, [4, 5]), person_id=cy.id)
    assert (again.person.samples, [warning.code for warning in again.warnings]) == (5, ["duplicate_photo"])
    assert [person.id for person in faces.persons(search="zoë &")] == [cy.id]

    assert faces.rename(cy.id, " Cy ").name == faces.person(cy.id).name == "Cy"
    failure(ConflictError, "name_taken", faces.rename, cy.id, "Ada")

    stored = faces.sample(cy.id, sample.id)
    assert opened(base64.b64decode(stored.image)).format == "JPEG"
    points = np.full((76, 2), np.nan)
    points[[31, 36]] = np.array(stored.landmarks)[[31, 36]] + 1
    corrected = faces.correct_sample(cy.id, sample.id, points)
    assert np.flatnonzero(corrected.labelled).tolist() == [31, 36]
    assert corrected.landmarks[31] == pytest.approx(points[31], abs=0.01)
    for wrong in ([[1, 2, 3]] * 5, [[np.inf, 1], [2, 3]], [[1, 2]] * 3, "eyes"):
        failure(InputError, "bad_landmarks", faces.correct_sample, cy.id, sample.id, wrong)

    assert faces.erase_sample(cy.id, sample.id) is True
    assert len(faces.person(cy.id).samples) == 4
    assert faces.erase(cy.id) is True
    assert name_in(faces, orl(5, 7)) is None
    failure(NotFoundError, "person_not_found", faces.person, cy.id)


def test_somebody_else_s_photo_is_refused_unless_forced(faces):
    refused = failure(RefusedError, "enrollment_refused", faces.enroll, "Cy", [*photos(5), orl(14, 1), no_face()])
    assert {(r.filename, r.code) for r in refused.reasons} == {("photo-6", "different_person"), ("photo-7", "no_face")}
    assert faces.persons(name="Cy") == []
    faces.enroll("Cy", photos(5))
    (reason,) = failure(RefusedError, "enrollment_refused", faces.enroll, "Cy", orl(14, 1)).reasons
    assert reason.code == "different_person"
    assert faces.enroll("Cy", orl(14, 1), force=True).person.samples == 6


def test_persons_follows_every_page(faces, monkeypatch):
    monkeypatch.setattr("markovface.library.arguments._PAGE_SIZE", 1)
    assert [person.name for person in faces.persons()] == ["Ada", "Bob"]


@pytest.mark.parametrize("odd", ODD_IDS, ids=range(len(ODD_IDS)))
def test_an_odd_id_is_one_that_nobody_has(faces, odd):
    person = ada(faces)
    for call, arguments in [(faces.person, ()), (faces.erase, ()), (faces.rename, ("Eve",))]:
        failure(NotFoundError, "person_not_found", call, odd, *arguments)
    for call, arguments in [(faces.sample, ()), (faces.erase_sample, ()), (faces.correct_sample, (EYES,))]:
        failure(NotFoundError, "person_not_found", call, odd, person.samples[0].id, *arguments)
        failure(NotFoundError, "sample_not_found", call, person.id, odd, *arguments)
    failure(NotFoundError, "person_not_found", faces.verify, PROBE, person_id=odd)
    failure(NotFoundError, "person_not_found", faces.enroll, None, PROBE, person_id=odd)


def test_an_id_cannot_reach_another_route(faces):
    person = ada(faces)
    failure(NotFoundError, "person_not_found", faces.erase, f"{person.id}/samples/{person.samples[0].id}")


def test_video(faces, tmp_path):
    video = encoded(walk(2, 4))
    index = faces.index_video(written(tmp_path / "clip.mp4", video))
    assert [(track.match.name, len(track.frames)) for track in index.tracks] == [("Bob", 4)]
    assert faces.index_video(video) == faces.index_video(io.BytesIO(video)) == index
    kinds = [event.type for event in faces.video_events(video, fps=2.5)]
    assert (kinds[0], kinds.count("track"), kinds[-1]) == ("progress", 1, "done")
    events = faces.video_events(video)
    next(events)
    events.close()


def test_threads_may_share_one(faces):
    def work(number):
        if number % 3 == 0:
            return faces.enroll("Cy", orl(5, number // 3 + 1), force=True).person.name
        return name_in(faces, orl(number % 3, 7))

    with ThreadPoolExecutor(6) as pool:
        assert list(pool.map(work, range(12))) == ["Cy", "Ada", "Bob"] * 4
    assert [person.samples for person in faces.persons(name="Cy")] == [4]


def test_replies_are_the_same_both_ways(local, remote):
    video = encoded(walk(2, 2))

    def replies(faces):
        person = ada(faces)
        found = [
            faces.recognize(PAIR, explain=True, shortlist="all"),
            faces.recognize(PROBE, mode="bottom_up"),
            faces.detect(PAIR),
            faces.verify(PROBE, person_id=person.id),
            faces.verify(PROBE, orl(2, 1)),
            faces.index_video(video),
            faces.sample(person.id, person.samples[0].id),
            faces.enroll("Ada", orl(1, 1)),
            person,
        ]
        text = json.dumps([[type(reply).__name__, reply.model_dump(mode="json")] for reply in found])
        return re.sub(r'"([0-9a-f]{32}|\d{4}-\d\d-\d\dT[\d:.]+Z)"', "an id or a time", text)

    assert replies(local) == replies(remote)


MISTAKES = [
    (InputError, "empty_file", lambda f: f.recognize(b"")),
    (InputError, "unreadable_image", lambda f: f.detect(Path(__file__))),
    (TooLargeError, "file_too_large", lambda f: f.detect(bytes(64 * 2**20 + 1))),
    (InputError, "invalid_request", lambda f: f.recognize(PROBE, top_k=0)),
    (InputError, "invalid_request", lambda f: f.recognize(PROBE, mode="best")),
    (InputError, "invalid_request", lambda f: f.recognize(PROBE, shortlist=0)),
    (InputError, "invalid_request", lambda f: f.verify(PROBE, PROBE, select="any")),
    (InputError, "invalid_request", lambda f: f.index_video(b"x", fps=0)),
    (InputError, "invalid_request", lambda f: f.persons(search="x" * 201)),
    (InputError, "invalid_request", lambda f: f.persons(name="\ud800")),
    (InputError, "bad_box", lambda f: f.detect(PROBE, box=(1, 2, 3))),
    (InputError, "bad_box", lambda f: f.detect(PROBE, box=(500, 500, 50, 50))),
    (InputError, "bad_landmarks", lambda f: f.detect(PROBE, landmarks=np.ones((7, 2)))),
    (InputError, "bad_landmarks", lambda f: f.detect(PROBE, landmarks=np.ones(10))),
    (InputError, "bad_landmarks", lambda f: f.enroll("Cy", PROBE, landmarks=[EYES, EYES])),
    (InputError, "no_face", lambda f: f.verify(PROBE, no_face())),
    (InputError, "several_faces", lambda f: f.verify(PAIR, PROBE)),
    (InputError, "person_or_reference", lambda f: f.verify(PROBE)),
    (InputError, "name_or_id", lambda f: f.enroll(None, PROBE)),
    (InputError, "name_or_id", lambda f: f.enroll("Cy", PROBE, person_id="")),
    (InputError, "bad_name", lambda f: f.enroll("", PROBE)),
    (InputError, "bad_name", lambda f: f.enroll("\ud800", PROBE)),
    (InputError, "bad_name", lambda f: f.rename(ada(f).id, "\ud800")),
    (InputError, "no_images", lambda f: f.enroll("Cy", [])),
    (TooLargeError, "too_many_photos", lambda f: f.enroll("Cy", [b"x"] * 101)),
    (TooLargeError, "too_many_photos", lambda f: f.enroll("Cy", [b"x"] * 1001)),
    (RefusedError, "enrollment_refused", lambda f: f.enroll("Cy", [b"", PAIR, no_face()])),
    (InputError, "unreadable_video", lambda f: f.index_video(b"not a video")),
]


@pytest.mark.parametrize(("kind", "code", "mistake"), MISTAKES, ids=[f"{n}-{m[1]}" for n, m in enumerate(MISTAKES)])
def test_errors_are_the_same_both_ways(local, remote, kind, code, mistake):
    def facts(error):
        return [(type(e), e.code, e.filename, e.cause, str(e)) for e in (error, *getattr(error, "reasons", ()))]

    assert facts(failure(kind, code, mistake, local)) == facts(failure(kind, code, mistake, remote))


def test_collections_and_persons_own_ids(faces):
    made = faces.collections.create("Süd #1?", min_face=30)
    south = faces.within(made.name)
    failure(ConflictError, "collection_exists", faces.collections.create, made.name)
    assert faces.collections.update(made.name, false_match_rate=0.02).min_face == 30
    assert faces.collections.update(made.name, min_face=None).false_match_rate == 0.02

    box = max(south.detect(PAIR).faces, key=lambda face: face.box.x).box
    first = south.enroll("Ada", PAIR, external_id="007", metadata={"team": [1]}, box=box).person
    second = south.create_person("Ada", external_id="8")
    failure(ConflictError, "ambiguous_name", south.enroll, "Ada", orl(3, 1))
    failure(InputError, "bad_metadata", south.update_person, first.id, metadata={"when": object()})
    assert south.persons(sort="newest") == [second, first]
    assert south.persons(external_id="007") == [first] != faces.persons(external_id="007")
    (face,) = south.recognize(orl(3, 7), embedding=True, false_match_rate=0.001).faces
    assert (face.match.external_id, len(face.embedding), name_in(south, PROBE)) == ("007", 512, None)
    assert south.update_person(second.id, external_id="9").name == "Ada"
    merged = south.merge(second.id, first.id)
    assert (merged.external_id, merged.metadata, merged.samples) == ("9", {"team": [1]}, 1)

    assert [(one.name, one.persons) for one in faces.collections.list()] == [("default", 2), (made.name, 1)]
    assert faces.collections.erase(made.name) is True
    failure(NotFoundError, "collection_not_found", south.persons)


def test_keys(faces):
    key = faces.keys.create("record", collection="default", label="door")
    assert [(one.id, one.role, one.collection, one.label) for one in faces.keys.list()] == [
        (key.id, "record", "default", "door")
    ]
    failure(InputError, "invalid_request", faces.keys.create, "owner")
    faces.keys.revoke(key.id)
    for key_id in (key.id, *ODD_IDS):
        failure(NotFoundError, "key_not_found", faces.keys.revoke, key_id)
