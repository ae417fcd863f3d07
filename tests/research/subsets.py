"""Small data sets, made of some rows of a large one."""

import csv
import shutil


def subset(source, target, keep):
    """A data set with some of the rows. Rows of other roles point at nothing, so reading one would fail."""
    target.mkdir()
    with (source / "manifest.csv").open() as file:
        rows = list(csv.DictReader(file))
    kept = [row | {"path": source.resolve() / row["path"]} for row in keep(rows)]
    with (target / "manifest.csv").open("w", newline="") as file:
        writer = csv.DictWriter(file, rows[0].keys())
        writer.writeheader()
        writer.writerows([*kept, {"path": "absent.jpg", "person": "x", "role": "held out", "yaw": 0, "box": "0,0,9,9"}])
    if (source / "landmarks.csv").exists():
        shutil.copy(source / "landmarks.csv", target)
    return target


def first_persons(rows, count, *roles):
    rows = [row for row in rows if row["role"] in roles]
    persons = sorted({row["person"] for row in rows})[:count]
    return [row for row in rows if row["person"] in persons]
