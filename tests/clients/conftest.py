"""The library and the command under test, which are those in BUILT, or else in target/debug."""

import os
import subprocess
from pathlib import Path

import pytest

HERE = Path(__file__).resolve().parent
ROOT = HERE.parents[1]
BUILT = Path(os.environ.get("BUILT", ROOT / "target/debug")).resolve()
DAVIT, LIBRARY = BUILT / "davit", BUILT / "libdavit.so"
SQUARES = "Davit 0 1 4 9\n"


def run(*command, status=0, env=None, **options):
    """Runs a command that must end with `status`."""
    merged = os.environ | {name: str(value) for name, value in (env or {}).items()}
    done = subprocess.run(
        command, capture_output=True, text=True, errors="replace", env=merged, timeout=600, check=False, **options
    )
    assert done.returncode == status, f"{command}\n{done.stdout}\n{done.stderr}"
    return done


def on_davit(*command, **options):
    return run(DAVIT, "run", "--", *command, **options)


@pytest.fixture(autouse=True)
def own_folder(tmp_path, monkeypatch):
    """Each test starts in an empty folder, with empty caches and no settings."""
    monkeypatch.chdir(tmp_path)
    for name in [name for name in os.environ if name.startswith(("DAVIT_", "OCL_ICD_", "CONDA_", "VIRTUAL_ENV"))]:
        monkeypatch.delenv(name)
    monkeypatch.setenv("DAVIT_CACHE_DIR", str(tmp_path / "cache"))
    monkeypatch.setenv("PYOPENCL_NO_CACHE", "1")


@pytest.fixture(scope="session")
def compile_c(tmp_path_factory):
    def compile_one(source, *libraries):
        program = tmp_path_factory.mktemp("c") / source.stem
        run("cc", "-O1", "-Wall", "-Wextra", "-Werror", source, "-o", program, *(f"-l{name}" for name in libraries))
        return program

    return compile_one


@pytest.fixture(scope="session")
def squares(compile_c):
    return compile_c(HERE / "squares.c")
