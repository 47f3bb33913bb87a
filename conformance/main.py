"""Runs outside test suites and applications on Davit, and compares the outcomes with the committed ones."""

import argparse
import collections
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import outcomes
from machine import ROOT, WORK, Session, install
from suites import SUITES, Suite


def parse_arguments() -> argparse.Namespace:
    quick = [name for name, suite in SUITES.items() if suite.quick]
    parser = argparse.ArgumentParser(prog="conformance/run", description=__doc__)
    parser.add_argument(
        "suites", nargs="*", metavar="SUITE", help=f"of {', '.join(SUITES)} (default: {' '.join(quick)})"
    )
    parser.add_argument("--all", action="store_true", help="run every suite")
    parser.add_argument("--library", type=Path, help="the driver to test (default: make a release build)")
    parser.add_argument("--update", action="store_true", help="write the outcomes to results/, keeping the reasons")
    arguments = parser.parse_args()
    if unknown := set(arguments.suites) - set(SUITES):
        parser.error(f"no such suite: {', '.join(sorted(unknown))}")
    if arguments.library and not arguments.library.is_file():
        parser.error(f"no such library: {arguments.library}")
    arguments.suites = list(SUITES) if arguments.all else arguments.suites or quick
    return arguments


def run_suite(name: str, suite: Suite, library: Path, update: bool) -> bool:
    """Whether every outcome is the committed one."""
    log, results = WORK / f"{name}.log", ROOT / "conformance/results" / f"{suite.results or name}.txt"
    started = time.monotonic()
    with tempfile.TemporaryDirectory() as folder, log.open("w") as output:
        found = suite.run(Session(library, Path(folder), output, suite.settings))
    counts = ", ".join(f"{count} {status}" for status, count in collections.Counter(found.values()).most_common())
    print(f"{name}: {counts or 'no test ran'} in {time.monotonic() - started:.0f} s", flush=True)
    if update and found and not suite.results:
        outcomes.write(results, found)
    complaints = outcomes.complaints(results, found)
    if complaints:
        print(*complaints, f"The output is in {log}", sep="\n  ", flush=True)
    return bool(found) and not complaints


def main() -> int:
    arguments = parse_arguments()
    chosen = {name: SUITES[name] for name in arguments.suites}
    if not arguments.library:
        subprocess.run(["cargo", "build", "--release"], cwd=ROOT, check=True)
    library = (arguments.library or ROOT / "target/release/libdavit.so").resolve()
    install(
        [it for suite in chosen.values() for it in suite.apt], [it for suite in chosen.values() for it in suite.pip]
    )
    agreed = [run_suite(name, suite, library, arguments.update) for name, suite in chosen.items()]
    return 0 if all(agreed) else 1


if __name__ == "__main__":
    sys.exit(main())
