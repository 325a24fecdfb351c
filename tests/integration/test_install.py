"""Scoutmark as a user installs it: in an environment of its own, away from the checkout."""

import json
import os
import shutil
import signal
import subprocess
import sys
from pathlib import Path
from zipfile import ZipFile

import pytest
import requests

from tests.integration.tools import run

CHECKOUT = Path(__file__).resolve().parents[2]
PACKAGES = ("algorithms", "dicom_io", "plugin", "scoutmark")
DEADLINE_S = 900


def _environment():
    return {name: value for name, value in os.environ.items() if name != "PYTHONPATH"}


def call(*command, cwd):
    done = subprocess.run(
        command, cwd=cwd, env=_environment(), capture_output=True, text=True, timeout=DEADLINE_S
    )
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


@pytest.fixture(scope="module")
def repository(tmp_path_factory):
    """The working tree as it would be committed."""
    folder = tmp_path_factory.mktemp("repository")
    for name in PACKAGES:
        shutil.copytree(CHECKOUT / name, folder / name)
    for name in ("pyproject.toml", "README.md", "LICENSE", "NOTICE", ".gitignore"):
        shutil.copy(CHECKOUT / name, folder)
    identity = ["-c", "user.name=Test", "-c", "user.email=test@example.org", "-c", "commit.gpgsign=false"]
    for command in (["init"], ["add", "."], [*identity, "commit", "--no-verify", "-m", "Copy"]):
        run("git", *command, cwd=folder)
    return folder


@pytest.fixture(scope="module")
def programs(tmp_path_factory):
    """Of an empty environment, which both installs share so that the dependencies are fetched once."""
    folder = tmp_path_factory.mktemp("environment")
    call(sys.executable, "-m", "venv", folder, cwd=folder)
    yield folder / "bin"
    shutil.rmtree(folder)


def install(programs, source):
    call(programs / "pip", "uninstall", "--yes", "scoutmark", cwd=programs)
    call(programs / "pip", "install", "--no-compile", source, cwd=programs)


def test_from_a_wheel_the_demo_and_locate_agree(repository, programs, tmp_path):
    call(programs / "pip", "wheel", "--no-deps", repository, cwd=tmp_path)
    install(programs, next(tmp_path.glob("scoutmark-*.whl")))
    picture = Path(
        call(programs / "scoutmark", "demo", cwd=tmp_path).splitlines()[-1].removeprefix("Picture: ")
    )
    assert picture.read_bytes().startswith(b"\x89PNG")
    assert [path.name for path in (tmp_path / "scoutmark-demo").iterdir()] == ["wrong-entry"]
    line = json.loads(call(programs / "scoutmark", "locate", picture.parent / "sent", "--json", cwd=tmp_path))
    assert line | {"files": []} == json.loads(picture.with_name("result.json").read_text())
    script = "import scoutmark, sys; print(scoutmark.locate(sys.argv[1])[0].verdict)"
    assert call(programs / "python", "-c", script, picture.parent / "sent", cwd=tmp_path) == "contradicted\n"
    with ZipFile(next(tmp_path.glob("scoutmark-*.whl"))) as wheel:
        assert "scoutmark/py.typed" in wheel.namelist()
        assert {name.split("/")[0] for name in wheel.namelist() if "dist-info" not in name} == set(PACKAGES)
    assert line["position"]["mismatch"] is True


def test_from_a_git_url_the_demo_serves_its_page(repository, programs, tmp_path):
    install(programs, f"git+{repository.as_uri()}")
    command = [programs / "scoutmark", "demo", "--web", "--out", "out"]
    with subprocess.Popen(
        command, cwd=tmp_path, env=_environment(), stdout=subprocess.PIPE, text=True
    ) as demo:
        try:
            address = next(line.split()[1] for line in demo.stdout if line.startswith("Open "))
            with requests.Session() as session:
                session.trust_env = False
                page = session.get(address, timeout=60).text
                assert session.get(f"{address}static/page.css", timeout=60).ok
        finally:
            demo.send_signal(signal.SIGTERM)
    assert demo.returncode == 0
    assert all(f"DEMO000{number}" in page for number in (1, 2, 3))
    assert "POSITION MATCHES" in page and "POSITION NOT CHECKED" in page
    assert not list((tmp_path / "out").glob("node-*"))
