import threading
from http.server import BaseHTTPRequestHandler, HTTPServer
from types import SimpleNamespace

import huggingface_hub
import pytest
from huggingface_hub.errors import LocalEntryNotFoundError

from vidtoolbox.errors import WeightsError
from vidtoolbox.runtime import downloads
from vidtoolbox.runtime.hub import Repository, WeightsUnavailableError

WHOLE = b"HTTP/1.1 200 OK\r\nContent-Length: 10\r\n\r\n0123456789"
BROKEN = {
    "short body": WHOLE[:-4],
    "short chunks": b"HTTP/1.1 200 OK\r\nTransfer-Encoding: chunked\r\n\r\n4\r\n0123\r\n",
    "no body": b"HTTP/1.1 200 OK\r\n\r\n",
    "not found": b"HTTP/1.1 404 Not Found\r\n\r\n",
    "no answer": b"",
}


@pytest.fixture
def server(tmp_path, monkeypatch):
    """A URL, and the list of answers that it has yet to give."""
    answers = []

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            self.wfile.write(answers.pop(0))

    monkeypatch.setenv("VIDTOOLBOX_CACHE", str(tmp_path))
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    with HTTPServer(("127.0.0.1", 0), Handler) as running:
        threading.Thread(target=running.serve_forever, args=[0.01]).start()
        yield f"http://127.0.0.1:{running.server_port}/weights.pth", answers
        running.shutdown()


@pytest.mark.parametrize("fault", BROKEN)
def test_only_a_whole_download_is_cached(server, tmp_path, fault):
    url, answers = server
    answers += [BROKEN[fault], WHOLE]
    with pytest.raises(WeightsError, match="could not be downloaded"):
        downloads.fetch(url)
    assert not list((tmp_path / "weights").iterdir())
    assert [downloads.fetch(url).read_bytes() for _ in range(2)] == [b"0123456789"] * 2


@pytest.mark.parametrize(("raised", "seen"), [(TypeError, TypeError), (ConnectionError, WeightsError)])
@pytest.mark.parametrize("source", ["someone/model", "http://127.0.0.1/weights.pth"])
def test_a_library_s_own_error_is_not_called_a_failed_download(monkeypatch, source, raised, seen):
    def fail(*_, **__):
        raise raised

    monkeypatch.setattr(huggingface_hub, "hf_hub_download", fail)
    monkeypatch.setattr(downloads, "urlopen", fail)
    with pytest.raises(seen):
        downloads.fetch(source)


@pytest.mark.parametrize("status", [404, 503])
def test_a_mirror_s_bare_404_means_that_the_model_has_no_such_file(tmp_path, monkeypatch, status):
    (tmp_path / "found.json").write_text('{"size": 7}')

    def download(_name, filename, revision):
        if filename == "video_preprocessor_config.json":
            return tmp_path / "found.json"
        answer = OSError()
        answer.response = SimpleNamespace(status_code=status)
        raise LocalEntryNotFoundError("not found") from answer

    monkeypatch.setattr(huggingface_hub, "hf_hub_download", download)
    repository = Repository("example/on-a-mirror")
    with pytest.raises(WeightsUnavailableError, match="no such model" if status == 404 else "cannot be reached"):
        repository.config()
    if status == 404:
        assert repository.processor_config() == {"size": 7}
    else:
        with pytest.raises(WeightsUnavailableError):
            repository.processor_config()
