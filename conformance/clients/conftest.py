"""Fails every test during which no kernel was launched, and runs the applications' commands."""

import os
import subprocess
from pathlib import Path

import pytest

LAUNCHES = Path(f"launches-{os.getpid()}").resolve()
LAUNCHES.touch()
os.environ["LAUNCH_LOG"] = str(LAUNCHES)


@pytest.hookimpl(wrapper=True)
def pytest_runtest_call():
    before = LAUNCHES.stat().st_size
    result = yield
    assert LAUNCHES.stat().st_size > before, "no kernel was launched"
    return result


@pytest.fixture
def run(tmp_path):
    """Runs a command, which must succeed, in the test's own folder, and gives its output."""

    def output_of(*command):
        done = subprocess.run(command, cwd=tmp_path, stdin=subprocess.DEVNULL, capture_output=True, check=False)
        assert done.returncode == 0, (done.stdout[-3000:] + done.stderr[-3000:]).decode(errors="replace")
        return done.stdout

    return output_of
