import os
import shutil
import socket
import threading
from contextlib import contextmanager
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer

import pytest
import uvicorn

from vidtoolbox.report.server import PageServer


@pytest.fixture(scope="package")
def browser():
    program = shutil.which("chromium") or shutil.which("google-chrome")
    if program is None:
        assert not os.environ.get("CI"), "CI must have Chromium"
        pytest.skip("needs Chromium")
    with pytest.importorskip("playwright.sync_api").sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=program, args=["--disable-background-networking"])


@pytest.fixture
def page(browser):
    page, faults = browser.new_page(), []
    page.set_default_timeout(20_000)
    page.on("pageerror", faults.append)
    own = ("file:", "data:", "blob:", "http://127.0.0.1:")
    page.on("request", lambda request: request.url.startswith(own) or faults.append(request.url))
    yield page
    page.close()
    assert not faults


@contextmanager
def _from_disk(path):
    yield path.as_uri()


@contextmanager
def _without_ranges(path):
    with ThreadingHTTPServer(("127.0.0.1", 0), partial(SimpleHTTPRequestHandler, directory=path.parent)) as server:
        threading.Thread(target=server.serve_forever, args=[0.05], daemon=True).start()
        yield f"http://127.0.0.1:{server.server_port}/{path.name}"
        server.shutdown()


@contextmanager
def _viewed(path, videos=None):
    own = PageServer(path, videos)
    server = uvicorn.Server(uvicorn.Config(own.app(), log_level="error", timeout_graceful_shutdown=0))
    with socket.create_server(("127.0.0.1", 0)) as listener:
        thread = threading.Thread(target=server.run, args=[[listener]], daemon=True)
        thread.start()
        yield f"http://127.0.0.1:{listener.getsockname()[1]}/{own.token}/"
        server.should_exit = True
        thread.join()


@pytest.fixture
def ways():
    """Each gives a page's address, for as long as it is open."""
    return {"disk": _from_disk, "plain server": _without_ranges, "view": _viewed}
