"""The real `memskill ui`, asked over HTTP or driven in headless Chromium, or in the Firefox that `FIREFOX` names."""

import json
import os
import shutil
import subprocess

import httpx2
import pytest
from support import AS_USER, PROGRAM, unavailable

# As it was before any test moved the home, since one browser serves them all.
ENVIRONMENT = {name: os.environ[name] for name in ("PATH", "SYSTEMROOT", "TEMP") if name in os.environ}
FIREFOX = os.environ.get("FIREFOX")
OFFLINE = [
    *("--disable-gpu", "--disable-quic", "--no-first-run", "--disable-background-networking"),
    *("--disable-component-update", "--disable-sync"),
]


class Server:
    def __init__(self, *options):
        command = [*PROGRAM, "ui", "--json", *(options or ("--port", "0", "--no-open"))]
        self.process = subprocess.Popen(
            command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, encoding="utf-8", env=os.environ | AS_USER
        )
        self.url = json.loads(self.process.stdout.readline())["url"]
        self.origin, _, self.token = self.url.partition("/?token=")
        self.http = httpx2.Client(base_url=self.origin, timeout=60, trust_env=False)
        self.bearer = {"Authorization": f"Bearer {self.token}"}

    def get(self, name, status=200, /, **values):
        return self._answer(self.http.get(f"/api/{name}", params=values, headers=self.bearer), status)

    def post(self, name, status=200, /, **values):
        return self._answer(self.http.post(f"/api/{name}", json=values, headers=self.bearer), status)

    def titles(self, **values):
        return [row["title"] for row in self.get("entries", **values)["rows"]]

    def _answer(self, response, status):
        assert response.status_code == status, response.text
        return response.json()


@pytest.fixture
def serve():
    started = []

    def start(*options):
        started.append(Server(*options))
        return started[-1]

    yield start
    for server in started:
        server.http.close()
        server.process.kill()
        assert "Traceback" not in server.process.communicate()[1]


@pytest.fixture(scope="module")
def browser(tmp_path_factory):
    names = ("chromium", "chromium-browser", "google-chrome")
    program = next(filter(None, (shutil.which(name, path=ENVIRONMENT["PATH"]) for name in names)), None)
    if program is None and not FIREFOX:
        unavailable("there is no chromium on the PATH")
    from playwright.sync_api import expect, sync_playwright

    expect.set_options(timeout=30_000)
    with sync_playwright() as playwright:
        environment = ENVIRONMENT | {"HOME": str(tmp_path_factory.mktemp("browser"))}
        if FIREFOX:
            # This channel drives a stock Firefox, and not Playwright's own build.
            yield playwright.firefox.launch(channel="moz-firefox", executable_path=FIREFOX, env=environment)
        else:
            yield playwright.chromium.launch(executable_path=program, args=OFFLINE, env=environment)


@pytest.fixture
def visit(browser, serve):
    """Open the page. A script error, a breach of the security policy or a request elsewhere fails the test."""
    contexts, faults = [], []

    def start(address="", **options):
        contexts.append(browser.new_context(viewport={"width": 1280, "height": 800}, **options))
        server, page = serve(), contexts[-1].new_page()
        page.on("pageerror", lambda error: faults.append(error.stack))
        page.on("console", lambda said: "Content Security Policy" in said.text and faults.append(said.text))
        page.on("request", lambda request: request.url.startswith(f"{server.origin}/") or faults.append(request.url))
        page.goto(server.url + address)
        return page

    yield start
    for context in contexts:
        context.close()
    assert not faults
