"""Which photos may join a person."""

from collections import defaultdict

import pytest

from markovface.research.datasets import read_manifest
from markovface.vision.geometry import landmarks
from tests.conftest import serving
from tests.faces import enroll, faces, group_photo, named, orl, points_file, problem, send_enroll
from tests.server import run

ROOT = "/api/v1/recognition"


def refused(reply):
    return {error["filename"]: error["code"] for error in problem(reply, 422, "enrollment_refused")["errors"]}


def photos(*pairs):
    return [(f"{person}-{number}.pgm", orl(person, number)) for person, number in pairs]


@pytest.mark.storage
def test_a_stranger_does_not_join_a_person_with_one_photo_and_is_told_how_to_insist(client):
    enroll(client, 2, [1])
    reply = send_enroll(client, "s2", photos((2, 3), (3, 1)))
    assert refused(reply) == {"3-1.pgm": "different_person"}
    assert "force=true" in reply.json()["detail"]
    assert enroll(client, 3, [1], name="s2", force="true")["person"]["samples"] == 2


@pytest.mark.storage
def test_a_file_sent_again_with_landmarks_on_another_face_is_checked(client):
    photo = group_photo(orl(2, 1), orl(3, 1), zooms=[2, 1.5])
    own, other = (points_file([f["landmarks"][i] for i in landmarks.FIVE]) for f in faces(client, photo, "/detect"))
    send_enroll(client, "Ada", [("a.png", photo)], [("a.json", own)]).raise_for_status()
    assert refused(send_enroll(client, "Ada", [("a.png", photo)], [("a.json", other)])) == {"a.png": "different_person"}
    assert [named(client, orl(person, 1)) for person in (2, 3)] == ["Ada", None]
    send_enroll(client, "Ada", [("a.png", photo)], [("a.json", other)], force="true").raise_for_status()
    assert [named(client, orl(person, 1)) for person in (2, 3)] == [None, "Ada"]


@pytest.mark.storage
@pytest.mark.parametrize("outsiders", [[(10, 1)], [(10, 1), (10, 2)]])
def test_outsiders_among_a_new_persons_photos_are_refused_before_anything_is_stored(client, outsiders):
    sent = photos(*outsiders, (2, 1), (2, 2), (2, 3))
    assert refused(send_enroll(client, "Ada", sent)) == dict.fromkeys([n for n, _ in sent[:-3]], "different_person")
    assert client.get("/persons").json()["total"] == 0
    warnings = send_enroll(client, "Ada", sent[len(outsiders) - 1 :], force="true").json()["warnings"]
    assert [(w["code"], w["filename"]) for w in warnings] == [("photos_disagree", sent[-4][0])]


@pytest.mark.storage
def test_one_lucky_photo_does_not_let_somebody_elses_other_photos_in(client):
    """These two look a little like person 2, so that some of their photos pass."""
    enroll(client, 2, [1])
    for stranger in (4, 20):
        sent = photos(*((stranger, number) for number in range(1, 11)))
        alone = []
        for photo in sent:
            if (reply := send_enroll(client, "s2", [photo])).is_success:
                client.delete(f"/persons/{reply.json()['person']['id']}/samples/{reply.json()['samples'][0]['id']}")
            else:
                alone.append(photo)
        lucky = [photo for photo in sent if photo not in alone][:1]
        if lucky and alone:
            assert refused(send_enroll(client, "s2", lucky + alone)).keys() == {name for name, _ in alone}
            return
    pytest.fail("no stranger has both a photo that passes and one that does not")


def test_the_command_refuses_the_outsider_even_if_it_comes_first(tmp_path):
    (folder := tmp_path / "photos" / "Ada").mkdir(parents=True)
    for name, data in photos((10, 1), (2, 1), (2, 2), (2, 3)):
        (folder / name).write_bytes(data)
    done = run("enroll", folder.parent, data_dir=tmp_path)
    assert (done.returncode, done.stdout) == (1, "Persons: 1. Photos: 3 added, 0 already there, 1 refused.\n")
    assert "Refused: Ada/10-1.pgm: This is clearly not the person" in done.stderr


@pytest.mark.storage
def test_compreface_refuses_only_a_face_that_is_recognised_as_somebody_else(client):
    def add(subject, person):
        return client.post(f"{ROOT}/faces", params={"subject": subject}, files={"file": orl(person, 6)}).status_code

    enroll(client, 2)
    enroll(client, 3)
    assert [add("s2", 3), add("s2", 20), add("s2", 2), add("new", 3)] == [400, 201, 201, 201]


@pytest.mark.parametrize(("features", "most_others", "most_own"), [("descriptor", 5, 15), ("sface", 1, 3)])
def test_mix_ups_and_refusals_on_news_photos(data_sets, model_dir, tmp_path, features, most_others, most_own):
    """Percentages, with one photo stored. Five photos of one person are hardly ever taken for two people."""
    photos_of = defaultdict(list)
    for row in read_manifest(data_sets / "lfw" / "manifest.csv"):
        if row.role in ("gallery", "probe"):
            photos_of[row.role, row.person].append((row.path.name, row.path.read_bytes()))
    persons = [person for role, person in photos_of if role == "gallery"]
    with serving(tmp_path, features=features, model_dir=model_dir) as client:

        def send(sent):
            return send_enroll(client, "Ada", sent, select="central")

        others = own = together = 0
        for number, person in enumerate(persons):
            together += "different_person" in send(photos_of["gallery", person]).text
            client.delete(f"{ROOT}/subjects").raise_for_status()
            if send(photos_of["gallery", person][:1]).is_success:
                others += sum(send(photos_of["probe", persons[number - k]][:1]).is_success for k in (1, 2))
                own += not send(photos_of["probe", person][:1]).is_success
                client.delete(f"{ROOT}/subjects").raise_for_status()
    assert len(persons) == 100
    assert others / 2 <= most_others
    assert own <= most_own
    assert together <= 2


@pytest.mark.parametrize("features", ["descriptor", "sface"])
def test_an_object_is_never_enrolled_even_by_force(data_sets, model_dir, tmp_path, features):
    with_people = (
        "crab/image_0019.jpg",
        "kangaroo/image_0018.jpg",
        "kangaroo/image_0024.jpg",
        "saxophone/image_0012.jpg",
    )
    rows = [row for row in read_manifest(data_sets / "caltech" / "manifest.csv") if row.role == "probe"]
    with serving(tmp_path, features=features, model_dir=model_dir) as client:
        for row in (row for row in rows if not row.path.as_posix().endswith(with_people)):
            send_enroll(client, str(row.path), [("a.jpg", row.path.read_bytes())], select="largest", force="true")
        assert [person["name"] for person in client.get("/persons").json()["items"]] == []


@pytest.mark.parametrize("number", [1, 3])
def test_a_doubtful_face_in_a_headscarf_is_enrolled_once_its_eyes_are_marked(data_sets, client, number):
    photo = (data_sets / "lfw" / "Yasser_Arafat" / f"Yasser_Arafat_000{number}.jpg").read_bytes()
    eyes = [faces(client, photo, "/detect")[0]["landmarks"][point] for point in landmarks.PUPILS]
    assert "the two eyes will do" in send_enroll(client, "a", [("a.jpg", photo)], select="central").text
    assert send_enroll(client, "a", [("a.jpg", photo)], [("a.json", points_file(eyes))]).status_code == 201
