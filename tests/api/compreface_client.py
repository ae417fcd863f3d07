"""Drives every route with the real compreface-sdk. It runs in an environment of its own: PORT KEY FOLDER."""

import sys
from pathlib import Path

from compreface import CompreFace

port, key, folder = sys.argv[1:]
server = CompreFace("http://127.0.0.1", port, {"limit": 0, "det_prob_threshold": 0.8, "status": True})
recognition = server.init_face_recognition(key)
examples, subjects = recognition.get_face_collection(), recognition.get_subjects()


def photo(person, number):
    return str(Path(folder) / f"s{person}" / f"{number}.pgm")


def best(person):
    return recognition.recognize(photo(person, 6))["result"][0]["subjects"][0]


assert best(2)["similarity"] == 0
assert subjects.add("Ada L") == {"subject": "Ada L"}
assert subjects.add("Ada L")["code"] == 43
added = [examples.add(photo(2, number), "Ada L") for number in range(1, 6)]
assert all(example.keys() == {"image_id", "subject"} for example in added), added
examples.add(Path(photo(3, 1)).read_bytes(), "Zoë")
examples.add(photo(3, 2), "Zoe")
assert subjects.list() == {"subjects": ["Ada L", "Zoë", "Zoe"]}
assert examples.list()["faces"][:5] == added

assert best(2)["subject"] == "Ada L"
assert best(2)["similarity"] >= 0.6
assert all(best(stranger)["similarity"] < 0.4 for stranger in (20, 21, 22))
(found,) = recognition.recognize(photo(2, 6), {"prediction_count": 2, "face_plugins": "age,landmarks"})["result"]
assert (len(found["subjects"]), len(found["landmarks"])) == (2, 5)
assert server.init_face_detection(key).detect(photo(2, 6))["result"] == [{"box": found["box"]}]

verification = server.init_face_verification(key)
for person, low, high in ((2, 0.6, 1), (20, 0, 0.39)):
    assert low <= examples.verify(photo(person, 6), added[0]["image_id"])["result"][0]["similarity"] <= high
    (pair,) = verification.verify(photo(2, 1), photo(person, 6))["result"]
    assert low <= pair["face_matches"][0]["similarity"] <= high
    assert pair["source_image_face"]["box"]["x_max"] > 50

assert subjects.update("Zoe", "Zoë") == {"updated": True}
assert subjects.update("Ada L", "Ada") == {"updated": True}
assert [example["subject"] for example in examples.list()["faces"]] == ["Ada"] * 5 + ["Zoë"] * 2
assert examples.delete(added[0]["image_id"]) == {"image_id": added[0]["image_id"], "subject": "Ada"}
assert examples.delete(added[0]["image_id"])["code"] == 44
assert examples.delete_all("")["code"] == 33
assert "message" in examples.delete("")
assert [examples.delete_all(name) for name in ("Ada", "nobody")] == [{"deleted": 4}, {"deleted": 0}]
assert subjects.add("Bo") == subjects.delete("BO") == {"subject": "Bo"}
assert subjects.delete("Ada")["code"] == 42
assert subjects.delete_all() == {"deleted": 1}
assert server.init_face_recognition("wrong").get_subjects().list()["code"] == 10
print("every route answered")
