"""The OpenAPI document, a client that is generated from it, and the page that shows it."""

import os
import re
import shutil
import subprocess
from pathlib import Path

import pytest
from playwright.sync_api import expect, sync_playwright

from markovface.api.application import create_app
from markovface.cli.demo import orl_folder
from markovface.core.settings import Settings
from tests.conftest import lacking, needed
from tests.faces import orl
from tests.server import server

KEY = "secret"


@pytest.fixture(scope="module")
def service(tmp_path_factory):
    with server(tmp_path_factory.mktemp("openapi"), api_keys=KEY) as client:
        yield client


def operations(document):
    return [operation for path in document["paths"].values() for operation in path.values()]


def test_names_are_plain_and_unique():
    document = create_app(Settings()).openapi()
    ids = [operation["operationId"] for operation in operations(document)]
    assert len(set(ids)) == len(ids)
    assert {"recognize", "detect", "verify", "enroll", "list_persons", "index_video"} <= set(ids)
    assert [name for name in ids if not re.fullmatch("[a-z]+(_[a-z]+){0,2}", name)] == []
    for name, schema in document["components"]["schemas"].items():
        assert re.fullmatch("([A-Z][a-z]+)+", name)
        assert schema["title"] == name


@pytest.mark.parametrize("keys", ["", KEY])
def test_the_key_schemes_are_always_declared_and_optional_without_keys(keys):
    document = create_app(Settings(api_keys=keys)).openapi()
    assert document["components"]["securitySchemes"].keys() == {"bearer", "x-api-key"}
    wanted = [{"bearer": []}, {"x-api-key": []}, *([] if keys else [{}])]
    others = {one["operationId"]: one.get("security") for one in operations(document) if one.get("security") != wanted}
    assert others == {"check_alive": None, "check_ready": None}


def test_a_generated_client_drives_a_real_server(service, tmp_path):
    python = needed("OPENAPI_CLIENT_PYTHON", "a Python with openapi-python-client")
    (tmp_path / "openapi.json").write_bytes(service.get("/openapi.json").raise_for_status().content)

    def run(*arguments):
        env = {"PATH": str(python.parent), "PYTHONPATH": str(tmp_path)}
        done = subprocess.run([python, *arguments], cwd=tmp_path, env=env, capture_output=True, text=True, timeout=300)
        assert (done.returncode, done.stderr) == (0, ""), done.stdout + done.stderr
        return done.stdout

    options = ["--path", "openapi.json", "--meta", "none", "--output-path", "faces_client", "--fail-on-warning"]
    run("-m", "openapi_python_client", "generate", *options)
    program = Path(__file__).with_name("generated_client.py")
    assert run(program, str(service.base_url), KEY, orl_folder()) == "every call was parsed\n"


def test_the_docs_page_sends_a_photo_and_fetches_nothing_from_elsewhere(service, tmp_path):
    if not (chromium := shutil.which("chromium")):
        lacking("chromium on the PATH")
    faults, home = [], str(service.base_url).rstrip("/")
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(
            executable_path=chromium, args=["--disable-gpu", "--disable-quic"], chromium_sandbox=os.geteuid() != 0
        )
        page = browser.new_page(viewport={"width": 1200, "height": 900})
        page.on("pageerror", faults.append)
        page.on("console", lambda message: message.type == "error" and faults.append(message.text))
        page.on("request", lambda sent: sent.url.startswith((f"{home}/", "data:")) or faults.append(sent.url))
        page.on("response", lambda reply: reply.ok or faults.append(reply.url))
        page.goto(f"{home}/docs")
        page.get_by_role("button", name="Authorize").first.click()
        page.locator(".auth-container input").first.fill(KEY)
        page.locator(".auth-container button.authorize").first.click()
        page.locator(".auth-container button.btn-done").first.click()
        page.screenshot(path=tmp_path / "docs.png")

        photo = {"name": "face.pgm", "mimeType": "image/x-portable-graymap", "buffer": orl(9, 1)}
        for name, part, expected in [("recognition-detect", "image", "yaw"), ("persons-enroll", "images", "Cy")]:
            form = page.locator(f"#operations-{name}")
            form.locator(".opblock-summary-control").click()
            form.get_by_role("button", name="Try it out").click()
            form.locator(f"tr[data-property-name={part}] input[type=file]").set_input_files(photo)
            if part == "images":
                form.locator("tr[data-property-name=name] input[type=text]").fill("Cy")
                page.wait_for_timeout(1000)  # the page takes over what is typed only after a pause
            form.get_by_role("button", name="Execute").click()
            expect(form.locator(".live-responses-table")).to_contain_text(f'"{expected}"', timeout=20_000)
            form.screenshot(path=tmp_path / f"{name}.png")
        service.get(page.locator("link[rel~=icon]").get_attribute("href")).raise_for_status()
    assert faults == []
