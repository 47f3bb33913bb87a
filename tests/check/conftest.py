"""Runs programs under the davit command in BUILT, or else in target/debug."""

import os
import subprocess
from pathlib import Path

import pytest

HERE = Path(__file__).resolve().parent
DAVIT = Path(os.environ.get("BUILT", HERE.parents[1] / "target/debug")).resolve() / "davit"


def davit_run(*arguments, status=0, env=None):
    """`davit run`, which must end with `status`."""
    own = {name: value for name, value in os.environ.items() if not name.startswith(("DAVIT_", "PYTEST_"))}
    env = own | {"DAVIT_CACHE_SIZE": "0", "PYOPENCL_NO_CACHE": "1"} | (env or {})
    done = subprocess.run([DAVIT, "run", *arguments], capture_output=True, text=True, env=env, timeout=600, check=False)
    assert done.returncode == status, f"{done.stdout}\n{done.stderr}"
    return done


@pytest.fixture(autouse=True)
def own_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
