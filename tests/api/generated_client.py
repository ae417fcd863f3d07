"""A user's program on a client from openapi-python-client. It runs in the generator's environment, not in ours."""

import io
import sys
from pathlib import Path

from faces_client import AuthenticatedClient, Client, models
from faces_client.api.compre_face import recognize_faces
from faces_client.api.persons import enroll, erase_person, get_sample_image, list_persons, update_person
from faces_client.api.recognition import detect, recognize, verify
from faces_client.types import File

url, key, orl = sys.argv[1:]
options = {"base_url": url, "raise_on_unexpected_status": True, "httpx_args": {"trust_env": False}}
client = AuthenticatedClient(token=key, **options)


def photo(person, number):
    return File(io.BytesIO(Path(orl, f"s{person}", f"{number}.pgm").read_bytes()), f"{number}.pgm")


def eyes(name):
    return File(io.BytesIO(b'{"points": [[27, 52], [62, 52]]}'), name)


form = models.EnrollForm(name="Ada", images=[photo(1, n) for n in range(1, 6)], landmarks=[eyes("1.json")])
enrolled = enroll.sync(client=client, body=form)
assert isinstance(enrolled, models.EnrollReply), enrolled
assert [sample.landmark_source for sample in enrolled.samples[:2]] == ["completed", "automatic"]
ada = enrolled.person

reply = recognize.sync(client=client, body=models.RecognizeForm(image=photo(1, 7)), top_k=1, explain=True)
(face,) = reply.faces
assert (face.match.name, type(face.box), type(face.pose), len(face.landmarks)) == ("Ada", models.Box, models.Pose, 76)
assert face.chain.states == [ada.id]
(face,) = recognize.sync(client=client, body=models.RecognizeForm(image=photo(3, 7))).faces
assert (face.match, type(face.reason)) == (None, models.Reason)

(face,) = detect.sync(client=client, body=models.DetectForm(image=photo(1, 1), landmarks=eyes("eyes.json"))).faces
assert face.landmarks[31] == [27, 52]
assert verify.sync(client=client, body=models.VerifyForm(image=photo(1, 7), person_id=ada.id)).match is True
assert verify.sync(client=client, body=models.VerifyForm(image=photo(1, 7), reference=photo(3, 1))).match is False

(face,) = recognize_faces.sync(client=client, body=models.RecognizeFacesForm(file=photo(1, 7))).result
assert (type(face.box), face.subjects[0].subject) == (models.CompreFaceBox, "Ada")

assert update_person.sync(ada.id, client=client, body=models.PersonChange(name="Ada L")).name == "Ada L"
assert [person.id for person in list_persons.sync(client=client, search="ada", limit=1).items] == [ada.id]
assert list_persons.sync(client=client, name="Bob").total == 0
assert get_sample_image.sync(ada.id, enrolled.samples[0].id, client=client).payload.read(2) == b"\xff\xd8"

refused = enroll.sync(client=client, body=models.EnrollForm(name="Bob", images=[File(io.BytesIO(b"x"), "x.jpg")]))
assert isinstance(refused, models.Problem)
assert (refused.status, refused.errors[0].filename, refused.errors[0].code) == (422, "x.jpg", "unreadable_image")
assert list_persons.sync(client=Client(**options)).code == "unauthorized"

by_header = AuthenticatedClient(token=key, auth_header_name="x-api-key", prefix="", **options)
assert erase_person.sync_detailed(ada.id, client=by_header).status_code == 204
assert erase_person.sync(ada.id, client=by_header).code == "person_not_found"
print("every call was parsed")
