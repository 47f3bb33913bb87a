"""Measures real applications on OpenCL drivers side by side, each run in a new process with empty caches.

    benches/applications ours=target/release/libdavit.so pocl=PREFIX/lib/libpocl.so.2 intel=PREFIX/lib/intel-ocl-cpu/libintelocl.so

It installs what it needs as conformance/run does. A lead above 1 means that the first driver is ahead of all the rest.
By default it times the jobs, whose results are checked. The other measures are of starts, builds, peak rates and examples.
"""

import argparse
import hashlib
import math
import re
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from functools import cache, partial
from pathlib import Path

from machine import PYTHON, WORK, Session, install, python_with
from suites import SCIENCE, SUITES, TINYGRAD, Suite, hashcat_in

HERE = Path(__file__).resolve().parent
# More is better in these units.
RATES = ("GFLOP/s", "GB/s")
WARM = ", ms"
JOBS_APT = ["g++", "libboost-dev", "libclblast1", "libclfft2", "libminizip1", "libviennacl-dev", "libxxhash0"]
JOBS_PIP = [*SCIENCE, TINYGRAD, *SUITES["opencv"].pip, "bempp-cl==0.4.2", "boxtree==2023.1", "mako", "openmm==8.6.1"]

# By label, which ends in the unit.
Figures = dict[str, float]


def output(session: Session, *command: str | Path) -> str:
    return subprocess.check_output(command, cwd=session.folder, env=session.environment, stderr=session.log, text=True)


@cache
def jobs_python() -> Path:
    install([*JOBS_APT, "ocl-icd-opencl-dev"], [])
    return python_with("jobs", JOBS_PIP)


def job_names() -> list[str]:
    listing = "from jobs import JOBS; print(*JOBS)"
    return subprocess.check_output([jobs_python(), "-B", "-c", listing], cwd=HERE, text=True).split()


def job(name: str, session: Session) -> Figures:
    session.environment |= {
        "HOME": str(session.folder),
        "HASHCAT_FOLDER": str(hashcat_in(session.folder).parent),
        "JOBS_FOLDER": str(WORK),
        "NUMBA_CACHE_DIR": str(WORK / "numba"),
        "PYTHONPATH": str(HERE),
        "PYTHONPYCACHEPREFIX": str(WORK / "bytecode"),
    }
    first, warm = map(float, output(session, jobs_python(), "-m", "jobs", name).split()[-2:])
    return {name + WARM: 1000 * warm} | ({} if math.isnan(first) else {"  its first step, s": first})


def cost(session: Session, label: str, success: str, *command: str | Path) -> Figures:
    """The CPU time and the peak memory of a command, whose output must hold `success`."""
    if success not in output(session, "time", "-f", "%U %S %M", "-o", "cost", *command):
        raise subprocess.CalledProcessError(0, command)
    user, system, kilobytes = map(float, (session.folder / "cost").read_text().split())
    return {f"{label}, CPU s": user + system, f"{label}, MB": kilobytes / 1024}


def hashcat_start(session: Session) -> Figures:
    attack = ["-m", "0", "-a", "3", "-D", "1", "--potfile-disable", hashlib.md5(b"dav42").hexdigest(), "dav?d?d"]
    return cost(session, "hashcat's start", ":dav42", hashcat_in(session.folder), *attack)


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


def example(name: str, session: Session) -> Figures:
    report = output(session, PYTHON, HERE.parents[1] / f"examples/{name}.py")
    return {f"{name}.py, best ms": float(report.split()[-2])}


# Each with the suite that says what to install.
OTHERS: dict[str, tuple[Callable[[Session], Figures], Suite]] = {
    "hashcat-start": (hashcat_start, SUITES["hashcat"]),
    "darktable": (darktable, SUITES["darktable"]),
    "clpeak": (clpeak, SUITES["clpeak"]),
    "pyopencl": (pyopencl, SUITES["pyopencl"]),
    "quicksort": (partial(example, "quicksort"), SUITES["pyopencl"]),
    "pipeline": (partial(example, "pipeline"), SUITES["pyopencl"]),
}


def measure_on(library: Path, name: str) -> Figures:
    """Nothing, if the application fails."""
    with tempfile.TemporaryDirectory() as folder, (WORK / "applications.log").open("a") as log:
        # A conda driver needs its own prefix's libraries, and idle BLAS threads would spin on the cores.
        libraries = next((it for it in library.parents if it.name == "lib"), library.parent)
        settings = {"LD_LIBRARY_PATH": str(libraries), "POCL_CACHE_DIR": folder, "OPENBLAS_NUM_THREADS": "1"}
        measure = OTHERS[name][0] if name in OTHERS else partial(job, name)
        try:
            return measure(Session(library, Path(folder), log, settings))
        except subprocess.CalledProcessError:
            print(f"{name} failed on {library}; see {log.name}")
            return {}


def print_row(label: str, cells: list[float | None]) -> None:
    print(f"{label:<32}" + "".join(f"{'-':>12}" if it is None else f"{it:12.2f}" for it in cells), flush=True)


def main() -> int:
    parser = argparse.ArgumentParser(
        prog="benches/applications", description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    parser.add_argument("drivers", nargs="+", metavar="NAME=LIBRARY")
    parser.add_argument("--only", help=f"jobs, or any of {', '.join(OTHERS)}, separated by commas")
    options = parser.parse_args()
    drivers = {name: Path(path).resolve() for name, _, path in (it.partition("=") for it in options.drivers)}
    names = options.only.split(",") if options.only else job_names()
    if (wanted := set(names) - set(OTHERS)) and (unknown := wanted - set(job_names())):
        parser.error(f"no such measure: {', '.join(sorted(unknown))}; the jobs are {', '.join(job_names())}")
    for suite in (OTHERS[name][1] for name in names if name in OTHERS):
        install(["time", *suite.apt], list(suite.pip))

    print(f"{'':<32}" + "".join(f"{name:>12}" for name in [*drivers, "lead"]))
    has_failed, warm_leads = False, []
    for name in names:
        ours, *peers = columns = [measure_on(library, name) for library in drivers.values()]
        has_failed |= not ours
        for label, own in ours.items():
            leads = [own / it[label] if label.endswith(RATES) else it[label] / own for it in peers if it]
            print_row(label, [*(it.get(label) for it in columns), min(leads, default=None)])
            if leads and label.endswith(WARM):
                warm_leads.append(min(leads))
    if warm_leads:
        print_row("geometric mean of the jobs", [*(None for _ in drivers), statistics.geometric_mean(warm_leads)])
    return int(has_failed)


if __name__ == "__main__":
    sys.exit(main())
