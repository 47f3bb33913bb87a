"""Builds the library and the command that every package holds."""

import json
import os
import re
import subprocess
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
LIBRARY, COMMAND = "libdavit.so", "davit"


def built_folder() -> Path:
    """The folder that PACKAGE_FROM names, or else that of a new release build."""
    if given := os.environ.get("PACKAGE_FROM"):
        return Path(given)
    cargo = ["cargo", "build", "--release", "--locked", "--package", "davit-cli", "--package", "davit-icd"]
    subprocess.run(cargo, cwd=ROOT, check=True)
    metadata = subprocess.check_output(["cargo", "metadata", "--no-deps", "--format-version=1"], cwd=ROOT)
    return Path(json.loads(metadata)["target_directory"], "release")


def place(built: Path, target: Path) -> Path:
    """Copies a product without its symbols."""
    target.parent.mkdir(parents=True, exist_ok=True)
    subprocess.run(["strip", "-o", target, built], check=True)
    target.chmod(0o755)
    return target


def oldest_glibc(*products: Path) -> tuple[int, int]:
    """The oldest version of the C library that has every symbol they use."""
    symbols = subprocess.check_output(["objdump", "--dynamic-syms", *products], text=True)
    return max((int(major), int(minor)) for major, minor in re.findall(r"GLIBC_(\d+)\.(\d+)", symbols))
