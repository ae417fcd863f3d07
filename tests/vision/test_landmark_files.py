import contextlib
import json

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose

from markovface.core.domain import Upload
from markovface.core.errors import InputError
from markovface.vision.geometry import landmarks
from markovface.vision.labels.pairing import pair, single

FIVE = [[30.5, 50.0], [62.0, 50.25], [46.0, 70.0], [34.0, 86.0], [58.0, 86.0]]
NAMES = list(landmarks.NAMED)
ROWS = "".join(f"{x},{y}\n" for x, y in FIVE)
FLAT = ",".join(str(value) for point in FIVE for value in point)
PAIRS = ",".join(f"x{i},y{i}" for i in range(5))
NAMED_ROWS = "".join(f"{name},{x},{y}\n" for name, (x, y) in reversed(list(zip(NAMES, FIVE, strict=True))))


def read(filename, text):
    data = text if isinstance(text, bytes) else text.encode()
    return single("a.jpg", Upload(filename, data)).labels.in_pixels(100, 200)


@pytest.mark.parametrize(
    ("filename", "text"),
    [
        ("a.json", json.dumps({"points": FIVE})),
        ("a.JSON", "\ufeff" + json.dumps({"points": dict(zip(NAMES, FIVE, strict=True)), "tool": "x"})),
        ("a.pts", "version: 1\r\nn_points:  5\r\n{\r\n" + "".join(f"{x + 1} {y + 1}\r\n" for x, y in FIVE) + "}"),
        ("a.asf", "# c\n5\n" + "".join(f"0 \t4 \t{x / 100} \t{y / 200} \t0 0 1\n" for x, y in FIVE) + "a.jpg\n"),
        ("a.csv", ROWS),
        ("a.CSV", "\ufeffx,y\r\n" + ROWS.replace("\n", "\r\n") + ",\r\n,\r\n"),
        ("a.csv", "X;Y\n" + ROWS.replace(",", ";").replace(".", ",")),
        ("a.csv", "sep=;\n" + ROWS.replace(",", ";").replace("\n", "\r")),
        ("a.csv", ROWS.replace(",", "\t")),
        ("a.csv", ROWS.replace("\n", ",,\n\n")),
        ("a.csv", "Landmarks of Ada,\n\nx (px),y (px)\n" + ROWS),
        ("a.csv", "y,x\n" + "".join(f"{y},{x}\n" for x, y in FIVE)),
        ("a.csv", ",x,y,score\n" + "".join(f"{i},{x},{y},0.9\n" for i, (x, y) in enumerate(FIVE))),
        ("a.csv", "".join(f"{i},{x},{y}\n" for i, (x, y) in enumerate(FIVE))),
        ("a.csv", "".join(f'"{x}","{y}"\n'.replace(".", ",") for x, y in FIVE)),
        ("a.csv", NAMED_ROWS),
        ("a.csv", "# x,y\n" + ROWS),
        ("all.csv", "y4,x4,y3,x3,y2,x2,y1,x1,y0,x0,name\n" + ",".join(FLAT.split(",")[::-1]) + ",a"),
        ("a.csv", "0,1\n" + ROWS),
        ("a.csv", "x,y\npx,px\n" + ROWS),
        ("a.csv", "point,x,y\n" + NAMED_ROWS.replace("left_eye", "Left Eye")),
        ("all.csv", f"b.jpg,1,2,3,4,5,6,7,8,9,10\nphotos\\A.JPG,{FLAT}\n"),
        ("all.csv", "name,tag," + ",".join(f"x{i},y{i}" for i in range(5)) + f"\na,0000,{FLAT}\n"),
        ("all.csv", ",file," + PAIRS + f"\n0,b.jpg,1,2,3,4,5,6,7,8,9,10\n1,a.jpg,{FLAT}\n"),
        ("all.csv", "person,file," + PAIRS + f"\nAda,b.jpg,1,2,3,4,5,6,7,8,9,10\nAda,a.jpg,{FLAT}\n"),
        ("all.csv", "photo," + ",".join(f"{n}_x,{n}_y" for n in NAMES) + f"\na,{FLAT}\n"),
    ],
)
def test_every_way_of_saving_gives_the_same_points(filename, text):
    assert_allclose(read(filename, text), landmarks.from_scheme(np.array(FIVE)))


@pytest.mark.parametrize("hidden", [",", "NaN,NaN", "0,0"])
@pytest.mark.parametrize("index", [0, 2, 4])
def test_a_hidden_point_keeps_its_place(hidden, index):
    rows = ROWS.splitlines()
    rows[index] = hidden
    expected = np.array(FIVE)
    expected[index] = np.nan
    assert_allclose(read("a.csv", "\n".join(rows)), landmarks.from_scheme(expected))


@pytest.mark.parametrize(
    ("filename", "text", "cause"),
    [
        ("a.json", "{", "not valid JSON"),
        ("a.json", '{"points": [[1, 2, 3]]}', "must be"),
        ("a.json", '{"points": {"left_ear": [1, 2]}}', "left_ear"),
        ("a.json", '{"points": [[1e999, 2], [3, 4]]}', "too large"),
        ("a.json", json.dumps({"points": FIVE[:4]}), "4 points"),
        ("a.json", '{"points": [[NaN, 2], [3, 4]]}', "NaN"),
        ("all.csv", f"file,{PAIRS.removesuffix(',y4')}\na.jpg,{FLAT.rpartition(',')[0]}", "column"),
        ("a.pts", "n_points: 68\n{\n1 2\n3 4\n}", "announces 68"),
        ("a.csv", "x,y\n" + ROWS.replace("30.5", "#REF!"), "Line 2 has '#REF!'"),
        ("a.csv", ROWS.replace("70.0", "7o"), "Line 3 has '7o'"),
        ("a.csv", ROWS.replace("70.0", ""), "Line 3 has a point with only one"),
        ("a.csv", ROWS.replace(".", ","), "decimal commas"),
        ("a.csv", ROWS.encode("utf-16"), "UTF-8"),
        ("a.csv", "", "no row"),
        ("a.xlsx", ROWS, "ends in"),
    ],
)
def test_a_bad_file_is_named_with_its_cause(filename, text, cause):
    with pytest.raises(InputError, match=f"^{filename}: .*{cause}"):
        read(filename, text)


def test_pairing_by_stem_in_order_and_by_table():
    def eyes(name, x):
        return Upload(name, f"{x},5\n9,5".encode())

    files = [eyes("A.csv", 1), eyes("a.csv", 2), Upload("all.csv", b"c,3,5,9,5\nabsent,x,y,9,5"), eyes("z.csv", 4)]
    paired, errors = pair(["a.jpg", "b.jpg", "a.png", "c.jpg"], files)
    assert [found and found.labels.shape[landmarks.LEFT_PUPIL, 0] for found in paired] == [1, None, 2, 3]
    assert [error.filename for error in errors] == ["z.csv"]


@given(
    st.sampled_from(["a.json", "a.pts", "a.asf", "a.csv"]),
    st.lists(st.sampled_from([*'012,,;\t\n\n "{}[]:#-.e\0', "x", "y", "nan", "1e999", "nose_tip", "3,4\n"])).map(
        "".join
    )
    | st.binary(),
)
def test_nothing_but_a_clear_error_comes_of_any_file(filename, content):
    with contextlib.suppress(InputError):
        assert read(filename, content).shape == (76, 2)
