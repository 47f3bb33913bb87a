"""Measures real applications on OpenCL drivers side by side, each run in a new process with empty caches.

    benches/applications ours=target/release/libdavit.so pocl=PREFIX/lib/libpocl.so.2 intel=PREFIX/lib/intel-ocl-cpu/libintelocl.so

It installs what it needs as conformance/run does. A lead above 1 means that the first driver is ahead of all the rest.
"""

import argparse
import hashlib
import re
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

from machine import PYTHON, WORK, Session, install
from suites import SUITES, hashcat_in

HERE = Path(__file__).resolve().parent
# More is better in these units.
RATES = ("GFLOP/s", "GB/s", "MH/s")

# By label, which ends in the unit.
Figures = dict[str, float]


def output(session: Session, *command: str | Path) -> str:
    return subprocess.check_output(command, cwd=session.folder, env=session.environment, stderr=session.log, text=True)


def cost(session: Session, label: str, success: str, *command: str | Path) -> Figures:
    """The CPU time and the peak memory of a command, whose output must hold `success`."""
    if success not in output(session, "time", "-f", "%U %S %M", "-o", "cost", *command):
        raise subprocess.CalledProcessError(0, command)
    user, system, kilobytes = map(float, (session.folder / "cost").read_text().split())
    return {f"{label}, CPU s": user + system, f"{label}, MB": kilobytes / 1024}


def hashcat_start(session: Session) -> Figures:
    attack = ["-m", "0", "-a", "3", "-D", "1", "--potfile-disable", hashlib.md5(b"dav42").hexdigest(), "dav?d?d"]
    return cost(session, "hashcat's start", ":dav42", hashcat_in(session.folder), *attack)


def hashcat_rates(session: Session) -> Figures:
    command = [hashcat_in(session.folder), "--benchmark", "--machine-readable", "--quiet", "-D", "1", "-m"]
    reports = {name: output(session, *command, mode) for name, mode in (("MD5", "0"), ("SHA-256", "1400"))}
    return {
        f"hashcat {name}, MH/s": float(re.findall(r"^1:.*:(\d+)$", it, re.MULTILINE)[0]) / 1e6
        for name, it in reports.items()
    }


def darktable(session: Session) -> Figures:
    command = ["darktable-cltest", "--configdir", "config", "--cachedir", "cache"]
    # The first run finds the device and, as it is a CPU, disables it in the eighth field of its settings.
    output(session, *command)
    settings = session.folder / "config/darktablerc"
    settings.write_text(re.sub(r"(cldevice_v4_\w+=(?:\S+ ){7})1", r"\g<1>0", settings.read_text()))
    return cost(session, "darktable's build", "opencl is AVAILABLE", *command)


def clpeak(session: Session) -> Figures:
    report = output(session, "clpeak", "--compute-sp", "--global-bandwidth", "--kernel-latency")
    figures = {"clpeak launch, us": float(re.findall(r"latency : ([\d.]+)", report)[0])}
    for name in ("float", "float16"):
        bandwidth, compute = map(float, re.findall(rf"{name} +: ([\d.]+)", report))
        figures |= {f"clpeak {name}, GB/s": bandwidth, f"clpeak {name}, GFLOP/s": compute}
    return figures


def pyopencl(session: Session) -> Figures:
    session.environment |= SUITES["pyopencl"].settings
    started = time.monotonic()
    SUITES["pyopencl"].run(session)
    return {"PyOpenCL's suite, s": time.monotonic() - started}


def in_python(name: str) -> Callable[[Session], Figures]:
    def measure(session: Session) -> Figures:
        lines = output(session, PYTHON, "-B", HERE / "libraries.py", name).splitlines()
        return {label: float(figure) for label, figure in (line.split("\t") for line in lines)}

    return measure


# Each with the suite that says what to install.
MEASURES = {
    "clblast": (in_python("clblast"), "clblast"),
    "hashcat-start": (hashcat_start, "hashcat"),
    "hashcat": (hashcat_rates, "hashcat"),
    "darktable": (darktable, "darktable"),
    "clpeak": (clpeak, "clpeak"),
    "opencv": (in_python("opencv"), "opencv"),
    "tinygrad": (in_python("tinygrad"), "tinygrad"),
    "pyopencl": (pyopencl, "pyopencl"),
}


def measure_on(library: Path, name: str) -> Figures:
    """Nothing, if the application fails."""
    with tempfile.TemporaryDirectory() as folder, (WORK / "applications.log").open("a") as log:
        # A conda driver needs its own prefix's libraries, and idle BLAS threads would spin on the cores.
        libraries = next((it for it in library.parents if it.name == "lib"), library.parent)
        settings = {"LD_LIBRARY_PATH": str(libraries), "POCL_CACHE_DIR": folder, "OPENBLAS_NUM_THREADS": "1"}
        try:
            return MEASURES[name][0](Session(library, Path(folder), log, settings))
        except subprocess.CalledProcessError:
            print(f"{name} failed on {library}; see {log.name}")
            return {}


def main() -> int:
    parser = argparse.ArgumentParser(
        prog="benches/applications", description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    parser.add_argument("drivers", nargs="+", metavar="NAME=LIBRARY")
    parser.add_argument("--only", default=",".join(MEASURES), help="separated by commas (default: %(default)s)")
    options = parser.parse_args()
    drivers = {name: Path(path).resolve() for name, _, path in (it.partition("=") for it in options.drivers)}
    if unknown := set(options.only.split(",")) - set(MEASURES):
        parser.error(f"no such measure: {', '.join(sorted(unknown))}")
    needs = [SUITES[MEASURES[name][1]] for name in options.only.split(",")] + [SUITES["pyopencl"]]
    install(["time", *(it for suite in needs for it in suite.apt)], [it for suite in needs for it in suite.pip])

    print(f"{'':<32}" + "".join(f"{name:>12}" for name in [*drivers, "lead"]))
    has_failed = False
    for name in options.only.split(","):
        ours, *peers = columns = [measure_on(library, name) for library in drivers.values()]
        has_failed |= not ours
        for label, own in ours.items():
            leads = [own / it[label] if label.endswith(RATES) else it[label] / own for it in peers if it]
            cells = [it.get(label) for it in columns] + [min(leads, default=None)]
            print(f"{label:<32}" + "".join(f"{'-':>12}" if it is None else f"{it:12.2f}" for it in cells), flush=True)
    return int(has_failed)


if __name__ == "__main__":
    sys.exit(main())
