"""Builds a package of Davit: a wheel, a Debian package or a tarball."""

import argparse
import os
import platform
import shutil
import subprocess
import sys
import tempfile
import tomllib
from pathlib import Path

from products import COMMAND, LIBRARY, ROOT, built_folder, oldest_glibc, place

VERSION = tomllib.loads((ROOT / "Cargo.toml").read_text())["workspace"]["package"]["version"]
LICENCES = [ROOT / "LICENSE-MIT", ROOT / "LICENSE-APACHE"]

CONTROL = """\
Package: davit-opencl-icd
Version: {version}
Architecture: {architecture}
Maintainer: The Davit developers
Installed-Size: {kilobytes}
Depends: libc6 (>= {glibc[0]}.{glibc[1]}), libgcc-s1, ocl-icd-libopencl1 | libopencl1
Provides: opencl-icd
Section: libs
Priority: optional
Description: OpenCL driver for CPUs
 Davit runs OpenCL programs on the processor, as vector code on every core.
 It is one library with a compiler of its own.
"""


def write(path: Path, text: str) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text)


def wheel(_scratch: Path, output: Path) -> None:
    subprocess.run([sys.executable, "-m", "pip", "wheel", "--quiet", "--no-deps", "-w", output, ROOT], check=True)


def deb(scratch: Path, output: Path) -> None:
    built, tree, library = built_folder(), scratch / "tree", f"usr/lib/davit/{LIBRARY}"
    products = [place(built / LIBRARY, tree / library), place(built / COMMAND, tree / "usr/bin" / COMMAND)]
    # Not a conffile, so that removing the package leaves the loader no dead entry.
    write(tree / "etc/OpenCL/vendors/davit.icd", f"/{library}\n")
    write(tree / "usr/share/doc/davit-opencl-icd/copyright", "\n".join(it.read_text() for it in LICENCES))
    control = CONTROL.format(
        version=VERSION,
        architecture=subprocess.check_output(["dpkg", "--print-architecture"], text=True).strip(),
        kilobytes=sum(product.stat().st_size for product in products) // 1024,
        glibc=oldest_glibc(*products),
    )
    write(tree / "DEBIAN/control", control)
    subprocess.run(["dpkg-deb", "--root-owner-group", "-Zgzip", "--build", tree, output], check=True)


def tarball(scratch: Path, output: Path) -> None:
    built, name = built_folder(), f"davit-{VERSION}-linux-{platform.machine()}"
    for product in (LIBRARY, COMMAND):
        place(built / product, scratch / name / product)
    for licence in LICENCES:
        shutil.copy(licence, scratch / name)
    shutil.make_archive(str(output / name), "gztar", scratch, name, owner="root", group="root")


def main() -> None:
    kinds = {"wheel": wheel, "deb": deb, "tarball": tarball}
    parser = argparse.ArgumentParser(prog="packaging/build", description=__doc__)
    parser.add_argument("kinds", nargs="+", choices=kinds)
    parser.add_argument("--output", type=Path, default=ROOT / "target/packages", help="default: target/packages")
    parser.add_argument("--from", dest="built", type=Path, help="a folder with libdavit.so and davit, already built")
    arguments = parser.parse_args()
    if arguments.built:
        os.environ["PACKAGE_FROM"] = str(arguments.built.resolve())
    os.umask(0o022)
    arguments.output.mkdir(parents=True, exist_ok=True)
    for kind in arguments.kinds:
        with tempfile.TemporaryDirectory() as scratch:
            kinds[kind](Path(scratch), arguments.output.resolve())
    print(f"The packages are in {arguments.output}")


if __name__ == "__main__":
    main()
