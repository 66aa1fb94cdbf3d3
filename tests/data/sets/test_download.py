import hashlib
import io
import threading
import zipfile
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest

from canet import CaNetError
from canet.data.sets.download import fetch

CONTENT = b"1 2 3\n" * 1000


def md5(content):
    return hashlib.md5(content).hexdigest()


@pytest.fixture
def server(tmp_path, monkeypatch):
    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            self.server.requests += 1
            self.send_response(self.server.status)
            self.send_header("Content-Length", str(len(self.server.body)))
            self.end_headers()
            self.wfile.write(self.server.body[: self.server.sent])

    monkeypatch.setenv("CANET_DATA_DIR", str(tmp_path))
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        vars(server).update(body=CONTENT, sent=None, status=200, requests=0)
        server.url = f"http://127.0.0.1:{server.server_port}/set"
        threading.Thread(target=server.serve_forever, args=(0.01,)).start()
        yield server
        server.shutdown()


def test_a_file_is_downloaded_once(server):
    for _ in range(2):
        assert fetch("set.data", server.url, md5(CONTENT)).read_bytes() == CONTENT
    assert server.requests == 1


def test_a_file_is_found_in_an_archive_by_its_name(server):
    with zipfile.ZipFile(packed := io.BytesIO(), "w") as archive:
        archive.writestr("Readme.txt", "about")
        archive.writestr("inner/set.data", CONTENT)
    server.body = packed.getvalue()
    assert fetch("set.data", f"{server.url}.zip", md5(server.body)).read_bytes() == CONTENT


@pytest.mark.parametrize(
    ("fault", "cause"),
    [
        ({"sent": 100}, "cut short"),
        ({"body": CONTENT[::-1]}, "wrong checksum"),
        ({"status": 503}, "could not download"),
    ],
)
def test_a_failed_download_leaves_nothing_and_says_what_to_put_where(
    server, tmp_path, fault, cause
):
    vars(server).update(fault)
    with pytest.raises(CaNetError, match=f"{cause}.*put set.data from .* into {tmp_path}"):
        fetch("set.data", server.url, md5(CONTENT))
    assert not list(tmp_path.iterdir())


def test_a_download_leaves_one_ordinary_file(server, tmp_path):
    path = fetch("set.data", server.url, md5(CONTENT))
    assert list(tmp_path.iterdir()) == [path]
    (ordinary := tmp_path / "ordinary").touch()
    assert path.stat().st_mode == ordinary.stat().st_mode
