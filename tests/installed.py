"""Enrolls and recognises with an installed `markovface` command. `.ci/run` calls this from an empty folder."""

import sys
from pathlib import Path

from tests.faces import enroll, named, orl
from tests.server import server

if __name__ == "__main__":
    with server(Path("data"), command=sys.argv[1:]) as client:
        for person in (1, 2):
            enroll(client, person)
    with server(Path("data"), command=sys.argv[1:], workers=None) as client:
        names = [named(client, orl(person, 7)) for person in (1, 2, 3)]
    assert names == ["s1", "s2", None], names
    print("The installed service enrolls, restarts, recognises two persons and rejects a stranger.")
