"""What each answer of a destination means for the object."""

import json
import threading
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest

from plugin.config import Destination, ListenTls
from plugin.node.senders import Unreachable, outcome_of, sender_for
from plugin.node.tls import server_context
from tests.integration.peers import make_certificates, silent_port


@pytest.mark.parametrize(
    ("state", "statuses"),
    [
        ("delivered", [0x0000, 0xB000, 0xB007, 0x0111]),
        ("pending", [0xA700, 0xA7FF, 0x0110, 0x0213]),
        ("parked", [0xA900, 0xC000, 0xC123, 0x0122, 0x0124, 0x1234]),
    ],
)
def test_dicom_statuses(state, statuses):
    assert {outcome_of(status).state for status in statuses} == {state}


@contextmanager
def web_server(code, body="", tls=None, **headers):
    seen = []

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            seen.append((self.path, self.headers, self.rfile.read(int(self.headers["Content-Length"]))))
            self.send_response(code)
            for name, value in headers.items():
                self.send_header(name, value)
            self.end_headers()
            self.wfile.write(body.encode())

    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        if tls:
            server.socket = server_context(tls, "").wrap_socket(server.socket, server_side=True)
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        try:
            yield f"{'https' if tls else 'http'}://127.0.0.1:{server.server_port}/web", seen
        finally:
            server.shutdown()


def stow(url, folder, **settings):
    (folder / "object").write_bytes(b"DICM")
    try:
        with sender_for(Destination(url=url, **settings), "SCOUTMARK", "").connect() as connection:
            return connection.store(folder / "object").state
    except Unreachable:
        return "unreachable"


def failed(reason):
    return json.dumps({"00081198": {"vr": "SQ", "Value": [{"00081197": {"vr": "US", "Value": [reason]}}]}})


@pytest.mark.parametrize(
    ("code", "body", "headers", "state"),
    [
        (200, "{}", {}, "delivered"),
        (202, "", {}, "delivered"),
        (202, failed(0x0122), {}, "parked"),
        (409, failed(0xA700), {}, "pending"),
        (409, "[]", {}, "parked"),
        (500, "", {}, "pending"),
        (503, "", {}, "unreachable"),
        (404, "", {}, "unreachable"),
        (307, "", {"Location": "/elsewhere"}, "unreachable"),
        (200, "<p>Log in</p>", {"Content-Type": "text/html"}, "unreachable"),
        (
            202,
            '<NativeDicomModel><DicomAttribute tag="00081198"><Item/>',
            {"Content-Type": "text/xml"},
            "parked",
        ),
    ],
)
def test_stow_answers(tmp_path, code, body, headers, state):
    with web_server(code, body, **headers) as (url, seen):
        assert stow(url, tmp_path) == state
    assert [path for path, _, _ in seen] == ["/web/studies"]


def test_stow_sends_its_token_and_ignores_the_environment_s_proxy(tmp_path, monkeypatch):
    with silent_port(listening=False) as proxy, web_server(200) as (url, seen):
        monkeypatch.setenv("http_proxy", f"http://127.0.0.1:{proxy}")
        monkeypatch.setenv("no_proxy", "none.invalid")
        assert stow(url, tmp_path, token="abc") == "delivered"
    assert seen[0][1]["Authorization"] == "Bearer abc"


def test_stow_shows_its_client_certificate(tmp_path):
    keys = make_certificates(tmp_path / "keys", "node")
    tls = {"ca": keys / "ca.crt", "certificate": keys / "node.crt", "key": keys / "node.key"}
    with web_server(200, tls=ListenTls(**tls)) as (url, seen):
        assert stow(url, tmp_path, tls={"ca": tls["ca"]}) == "unreachable"
        assert stow(url, tmp_path, tls=tls) == "delivered"
    assert len(seen) == 1
