"""Davit, an OpenCL driver for CPUs. PyOpenCL finds it by itself, so nothing needs to import this."""

import os
import sys

FOLDER = os.path.dirname(os.path.abspath(__file__))
LIBRARY = os.path.join(FOLDER, "libdavit.so")


def main() -> None:
    """Becomes the `davit` command."""
    os.execv(os.path.join(FOLDER, "davit"), ["davit"] + sys.argv[1:])
