"""The real dcmtk, dicom3tools and other programs. Each function skips the test where one is missing."""

import os
import socket
import subprocess
import time
from contextlib import contextmanager
from functools import cache
from pathlib import Path

import pytest

DEADLINE_S = 120


@cache
def _find(name):
    for folder in [*os.get_exec_path(), "/usr/sbin"]:
        path = Path(folder, name)
        # pynetdicom installs Python scripts named storescu, storescp and echoscu, which hide dcmtk's.
        if path.is_file() and os.access(path, os.X_OK):
            with path.open("rb") as file:
                if b"pynetdicom" not in file.read(1024):
                    return str(path)
    return None


def tool(name):
    """The full path of a program."""
    return _find(name) or pytest.skip(f"needs the program {name}")


def run(name, *arguments, check=True, **options):
    """Run a program to its end, with its output as text."""
    done = subprocess.run(
        [tool(name), *map(str, arguments)],
        capture_output=True,
        text=True,
        errors="replace",
        timeout=DEADLINE_S,
        **options,
    )
    assert not check or done.returncode == 0, f"{name} failed:\n{done.stdout}{done.stderr}"
    return done


def dciodvfy_errors(path):
    done = run("dciodvfy", path, check=False)
    return [line for line in (done.stdout + done.stderr).splitlines() if line.startswith("Error")]


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as server:
        return server.getsockname()[1]


def wait_until(condition, what="the condition", deadline_s=DEADLINE_S):
    """Poll until `condition()` is true, and return its value."""
    end = time.monotonic() + deadline_s
    while not (value := condition()):
        assert time.monotonic() < end, f"Waited {deadline_s} s for {what}"
        time.sleep(0.05)
    return value


def is_listening(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


@contextmanager
def storescp(folder, *options, port=None):
    """dcmtk's receiver, storing into `folder`. Yields its port."""
    port = port or free_port()
    folder.mkdir(parents=True, exist_ok=True)
    command = [tool("storescp"), "--output-directory", str(folder), *options, str(port)]
    with subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL) as process:
        try:
            wait_until(lambda: is_listening(port), "storescp to listen")
            yield port
        finally:
            process.terminate()
