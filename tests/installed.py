"""Runs the main job with an installed markovface, from a user's folder that has an `app` package of its own.

`.ci/run` calls this from the project, with the virtual environment of the installation and the folder to create.
"""

import json
import os
import re
import subprocess
import sys
from pathlib import Path

from tests.faces import enroll, named, orl
from tests.server import environment, run, server

PROJECT = Path(__file__).resolve().parents[1]
SHIPPED = {"app/markovface/": "", "models_store/": "models_store/", "migrations/": "migrations/"}
PROGRAM = """
import json

from markovface import MarkovFace

with MarkovFace() as faces:
    faces.enroll("s4", [f"4-{number}.pgm" for number in range(1, 6)])
    found = [faces.recognize(f"{person}-7.pgm").faces[0].match for person in (1, 4, 3)]
print(json.dumps([match and match.name for match in found]))
"""


def check_files(venv):
    """Everything that git tracks of the package: py.typed, the console, templates, the models and the migrations."""
    (package,) = venv.glob("lib/*/site-packages/markovface")
    assert not (package.parent / "app").exists()
    for source, target in SHIPPED.items():
        listing = ["git", "ls-tree", "-r", "--name-only", "HEAD", source]
        names = subprocess.run(listing, cwd=PROJECT, check=True, capture_output=True, text=True).stdout.splitlines()
        missing = [name for name in names if not (package / target / name.removeprefix(source)).is_file()]
        assert names, source
        assert not missing, missing


def enter_users_folder(folder):
    (folder / "app").mkdir(parents=True)
    (folder / "app" / "__init__.py").write_text('raise SystemExit("The user\'s own `app` was imported.")\n')
    (folder / "program.py").write_text(PROGRAM)
    for person, number in ((person, number) for person in (1, 2, 3, 4) for number in range(1, 8)):
        (folder / f"{person}-{number}.pgm").write_bytes(orl(person, number))
    os.chdir(folder)


def check_main_job(venv):
    data, command, python = Path("data"), [venv / "bin" / "markovface"], venv / "bin" / "python"
    with server(data, command=command) as client:
        for person in (1, 2):
            enroll(client, person)
        for page in ("/", "/docs"):
            for address in re.findall(r'(?:src|href)="([^"#]+)"', client.get(page).raise_for_status().text):
                client.get(address).raise_for_status()

    done = subprocess.run([python, "program.py"], env=environment(data), capture_output=True, text=True)
    assert done.stdout == '["s1", "s4", null]\n', done.stdout + done.stderr

    # With -m the working folder comes first on the module path, in the workers too.
    with server(data, command=[python, "-m", "markovface"], workers=None) as client:
        names = [named(client, orl(person, 7)) for person in (1, 2, 3, 4)]
    assert names == ["s1", "s2", None, "s4"], names

    done = run("recognize", "--json", "2-7.pgm", data_dir=data, command=command)
    assert done.returncode == 0, done.stderr
    assert json.loads(done.stdout)[0]["faces"][0]["match"]["name"] == "s2", done.stdout


if __name__ == "__main__":
    venv, folder = (Path(argument).absolute() for argument in sys.argv[1:])
    check_files(venv)
    enter_users_folder(folder)
    check_main_job(venv)
    print("The installed service, command and library enroll, recognise three persons and reject a stranger.")
