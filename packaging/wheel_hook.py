"""Puts the library and the command in the wheel, and a file that names the library where PyOpenCL's loader looks."""

import platform
import sys
import tempfile
from pathlib import Path
from typing import Any

from hatchling.builders.hooks.plugin.interface import BuildHookInterface

HERE = Path(__file__).resolve().parent
sys.path.insert(0, str(HERE))


class Hook(BuildHookInterface):
    def initialize(self, version: str, build_data: dict[str, Any]) -> None:
        from products import COMMAND, LIBRARY, built_folder, oldest_glibc, place

        self.scratch = tempfile.TemporaryDirectory()
        built = built_folder()
        products = [place(built / name, Path(self.scratch.name, name)) for name in (LIBRARY, COMMAND)]
        build_data["force_include"] |= {str(product): f"davit_opencl/{product.name}" for product in products}
        build_data["force_include"][str(HERE / "pyopencl.icd")] = "pyopencl/.libs/davit.icd"
        build_data["pure_python"] = False
        build_data["tag"] = "py3-none-manylinux_{}_{}_{}".format(*oldest_glibc(*products), platform.machine())
