import os
import shutil
from contextlib import contextmanager
from pathlib import Path
from urllib.parse import urlsplit

import pytest
from playwright.sync_api import expect, sync_playwright

from tests.processes import find_free_port, start_cli, wait_for_address

OFFLINE_FLAGS = ["--disable-quic", "--disable-background-networking", "--disable-component-update"]
# Plots are drawn by software WebGL, on cores shared with the other test processes.
TIMEOUT_MILLISECONDS = 180_000
expect.set_options(timeout=TIMEOUT_MILLISECONDS)


def find_executable(*names):
    path = next(filter(None, map(shutil.which, names)), None)
    if path is None:
        abort_test = pytest.fail if os.environ.get("CI") else pytest.skip
        abort_test(f"needs {names[0]} on the PATH")
    return path


@pytest.fixture(scope="session")
def libreoffice():
    return find_executable("soffice")


@pytest.fixture(scope="session")
def browser():
    chromium = find_executable("chromium", "chromium-browser", "google-chrome")
    with sync_playwright() as playwright:
        arguments = [*OFFLINE_FLAGS, "--enable-unsafe-swiftshader"]
        yield playwright.chromium.launch(executable_path=chromium, args=arguments)


@pytest.fixture
def page(browser, request):
    """A page that records its script `errors`, and blocks and records `external_requests`."""
    page = browser.new_page(viewport={"width": 1200, "height": 900})
    page.set_default_timeout(TIMEOUT_MILLISECONDS)
    page.errors = []
    page.external_requests = []
    page.on("pageerror", lambda error: page.errors.append(str(error)))

    def is_external(url):
        return url.startswith("http") and urlsplit(url).hostname != "127.0.0.1"

    def block_request(route):
        page.external_requests.append(route.request.url)
        route.abort()

    page.route(is_external, block_request)
    yield page
    if directory := os.environ.get("SCREENSHOTS"):
        page.screenshot(path=Path(directory, f"{request.node.name}.png"), full_page=True)
    page.context.close()


@pytest.fixture
def server_factory(tmp_path):
    """A context manager that runs a bemsweep server command, and yields its URL."""

    @contextmanager
    def run_server(*arguments):
        with start_cli(
            *arguments, "--no-browser", f"--port={find_free_port()}", cwd=tmp_path
        ) as process:
            yield wait_for_address(process, tmp_path)

    return run_server
