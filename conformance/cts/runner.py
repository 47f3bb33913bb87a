"""Runs Khronos CTS programs that are already built on Davit, and compares the outcomes with the committed ones."""

import argparse
import fnmatch
import signal
import sys
import time
from pathlib import Path

from catalogue import SUITES
from program import Program
from record import COMMITTED, NOT_RUN, PAGE, ROOT, Record, page_with_committed_results


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="conformance/cts/run", description=__doc__)
    add = parser.add_argument
    add("folder", type=Path, help="holds the test_* programs, at any depth, each beside the files that it reads")
    add("suites", nargs="*", metavar="SUITE[:TEST]", help=f"of {', '.join(SUITES)}; TEST may have * (default: all)")
    add("--library", type=Path, default=ROOT / "target/release/libdavit.so", help="the driver (default: %(default)s)")
    add("--output", type=Path, default=ROOT / "target/cts", help="for outcomes and logs (default: %(default)s)")
    add("--timeout", type=float, default=1800, metavar="SECONDS", help="for each test (default: %(default)s)")
    add("--full", action="store_true", help="do not thin the long suites")
    add("--resume", action="store_true", help="run only the tests that have no outcome in the output folder")
    add("--retry", action="store_true", help="as --resume, but also run again what did not pass")
    add("--update", metavar="COMMIT", help="record the outcomes as those of this CTS commit, in results/ and the docs")
    arguments = parser.parse_intermixed_args()
    arguments.patterns = {}
    for name, _, pattern in (it.partition(":") for it in arguments.suites or SUITES):
        if name not in SUITES:
            parser.error(f"no such suite: {name}")
        arguments.patterns.setdefault(name, []).append(pattern or "*")
    if not arguments.folder.is_dir():
        parser.error(f"no such folder: {arguments.folder}")
    if not arguments.library.is_file():
        parser.error(f"no such library: {arguments.library}")
    return arguments


def run_suite(name: str, patterns: list[str], arguments: argparse.Namespace) -> bool:
    """Whether every chosen test has the committed outcome."""
    suite, output = SUITES[name], arguments.output / name
    path = next((it for it in sorted(arguments.folder.rglob(suite.program)) if it.is_file()), None)
    if not path:
        print(f"{name}: {arguments.folder} has no {suite.program}")
        return False
    program = Program(suite, path.resolve(), arguments.library.resolve(), suite.mode(arguments.full))
    tests, known = program.tests(), Record.read(COMMITTED / f"{name}.txt")
    chosen = [test for test in tests if any(fnmatch.fnmatchcase(test, it) for it in patterns)]
    if not chosen:
        print(f"{name}: no test matches {' or '.join(patterns)}")
        return False

    earlier = Record.read(output / "outcomes.txt")
    kept = earlier.statuses if earlier.mode == program.mode else {}
    found = Record(arguments.update or "", program.mode, {test: kept.get(test, NOT_RUN) for test in tests})
    for test in chosen:
        if not (found.statuses[test] == "pass" if arguments.retry else arguments.resume):
            found.statuses[test] = NOT_RUN
    due = [test for test in chosen if found.statuses[test] == NOT_RUN]
    found.write(output / "outcomes.txt")
    for count, test in enumerate(due, 1):
        started = time.monotonic()
        status = found.statuses[test] = program.run(test, output / f"{test}.log", arguments.timeout)
        found.write(output / "outcomes.txt")
        print(f"[{count}/{len(due)}] {status} {name}:{test} {time.monotonic() - started:.1f} s", flush=True)

    if arguments.update:
        found.with_reasons_of(known).write(COMMITTED / f"{name}.txt")
        known = Record.read(COMMITTED / f"{name}.txt")
    gone = sorted(known.statuses.keys() - set(tests)) if "*" in patterns else []
    complaints = found.complaints(known, chosen + gone)
    print(f"{name}: {found.summary()}", *complaints, sep="\n  ", flush=True)
    if complaints:
        print(f"  The logs are in {output}", flush=True)
    return not complaints


def main() -> int:
    arguments = parse_arguments()
    # Unwinding ends the running test, which has a process group of its own.
    signal.signal(signal.SIGTERM, lambda number, _: sys.exit(128 + number))
    agreed = [run_suite(name, patterns, arguments) for name, patterns in arguments.patterns.items()]
    if arguments.update:
        PAGE.write_text(page_with_committed_results())
    return 0 if all(agreed) else 1


if __name__ == "__main__":
    sys.exit(main())
