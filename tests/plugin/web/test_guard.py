import socket

import pytest
import requests

from plugin.config import ConfigError, ServerTls, Web
from plugin.web.server import WebServer
from tests.integration.tools import run
from tests.plugin.web.site import send, site


def ask(node, path="", method="GET", **options):
    with requests.Session() as session:
        session.trust_env = False
        return session.request(method, node.web.url + path, allow_redirects=False, timeout=60, **options)


@pytest.fixture(scope="module")
def node(tmp_path_factory):
    with site(tmp_path_factory.mktemp("open"), allowed_hosts=("mr.example.org",)) as running:
        send(running, "A1")
        yield running


@pytest.mark.parametrize(
    ("host", "status"),
    [
        ("localhost:8080", 200),
        ("[::1]:8080", 200),
        ("MR.example.org", 200),
        ("other.example.org", 400),
        ("127.0.0.1.example.org", 400),
        ("localhost@other.example.org", 400),
        ("192.0.2.1", 400),
    ],
)
def test_the_host_header(node, host, status):
    answer = ask(node, headers={"Host": host})
    assert (answer.status_code, "A1" in answer.text) == (status, status == 200)


@pytest.mark.parametrize("path", ["queues/retry", "scans/1/retry"])
def test_only_our_own_pages_may_post(node, path):
    for origin in (None, "null", "http://other.example.org", "http://127.0.0.1:1"):
        assert ask(node, path, "POST", headers={"Origin": origin}).status_code == 403
    assert ask(node, path).status_code == 405
    assert ask(node, path, "POST", headers={"Origin": node.web.url.rstrip("/")}).status_code == 303


@pytest.mark.parametrize("path", ["", "scans/1", "scans/1/files/summary.png", "scans/1/files/report.dcm"])
def test_patient_data_is_neither_cached_nor_embedded(node, path):
    answer = ask(node, path)
    assert answer.status_code == 200
    assert answer.headers["Cache-Control"] == "no-store"
    assert answer.headers["Cross-Origin-Resource-Policy"] == "same-origin"
    assert "frame-ancestors 'none'" in answer.headers["Content-Security-Policy"]


@pytest.mark.parametrize(
    "path",
    ["scans/2", "scans/x", f"scans/{10**30}", "scans/1/files/..%2F..%2Fscoutmark.db", "static/..%2Fpages.py"],
)
def test_nothing_else_is_served(node, path):
    assert ask(node, path).status_code == 404


def test_odd_queries(node):
    assert ask(node, "?state=odd").status_code == 400
    assert "No scan matches" in ask(node, f"?accession=' OR 1=1 --&scanner=%00%ff&before={10**30}").text


def test_health_and_metrics(node, monkeypatch):
    assert ask(node, "healthz").text == "ok\n"
    assert 'scoutmark_scans{state="located"} 1.0' in ask(node, "metrics").text
    monkeypatch.setattr(node, "problems", lambda: ["The disk is nearly full."])
    answer = ask(node, "healthz")
    assert (answer.status_code, answer.text) == (503, "unhealthy\nThe disk is nearly full.\n")
    assert "The disk is nearly full." in ask(node).text


def test_a_port_in_use_is_named(node, monkeypatch):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        port = taken.getsockname()[1]
        monkeypatch.setattr(node, "config", node.config.model_copy(update={"web": Web(port=port)}))
        with pytest.raises(ConfigError, match=rf"web: cannot listen on 127.0.0.1 port {port}"):
            WebServer(node)


def test_password_and_tls(tmp_path, monkeypatch):
    certificate, key = tmp_path / "certificate.pem", tmp_path / "key.pem"
    subject = ["-subj", "/CN=test", "-addext", "subjectAltName=IP:127.0.0.1"]
    run(
        "openssl",
        "req",
        "-x509",
        "-newkey",
        "rsa:2048",
        "-nodes",
        "-keyout",
        key,
        "-out",
        certificate,
        *subject,
    )
    with site(tmp_path, password="pä:ss", tls=ServerTls(certificate=certificate, key=key)) as node:
        assert node.web.url.startswith("https://")
        tls = {"verify": str(certificate)}
        for path in ("", "queues", "metrics", "scans/1/files/summary.png", "static/page.css"):
            assert ask(node, path, **tls).status_code == 401
        for wrong in ("Basic ???", "Basic dXNlcjp3cm9uZw==", "Bearer x"):
            assert ask(node, headers={"Authorization": wrong}, **tls).status_code == 401
        assert ask(node, auth=("anyone", "pä:ss".encode()), **tls).status_code == 200
        monkeypatch.setattr(node, "problems", lambda: ["A detail."])
        assert ask(node, "healthz", **tls).text == "unhealthy\n"
