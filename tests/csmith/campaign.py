"""Runs csmith's programs as kernels on every path, and compares their checksums with gcc's.

A difference, an error, a message, a crash or a hang is a failure, which is reduced and saved in the form of the files
in tests/tests/kernels/cases. A program that does not end under gcc, or that is not well defined, does not count.
"""

import argparse
import itertools
import math
import sys
import tempfile
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import reference
from program import Program, generate
from reduce import reduce
from worker import PATHS, Worker

TARGET = Path(__file__).resolve().parents[2] / "target"
# Few programs do not count. So many in a row mean that the tools do not work.
SKIPS_IN_A_ROW = 100


class Campaign:
    def __init__(self, options: argparse.Namespace):
        self.options = options
        self.deadline = time.monotonic() + (options.seconds or math.inf)
        self.lock = threading.Lock()
        self.next_seed = options.first_seed
        self.started = self.skipped = self.failed = 0

    def take_seed(self) -> int | None:
        with self.lock:
            if self.started == self.options.programs or time.monotonic() > self.deadline:
                return None
            self.started += 1
            self.next_seed += 1
            return self.next_seed - 1

    def job(self) -> None:
        with tempfile.TemporaryDirectory() as name:
            folder = Path(name)
            (folder / "davit.icd").write_text(f"{self.options.library.resolve()}\n")
            workers = {path: Worker(path, folder) for path in PATHS}
            try:
                skips = 0
                while (seed := self.take_seed()) is not None:
                    if self.try_seed(seed, folder, workers):
                        skips = 0
                        continue
                    skips += 1
                    with self.lock:
                        self.started -= 1
                        self.skipped += 1
                    if skips == SKIPS_IN_A_ROW:
                        raise SystemExit(f"gcc gave no result for {skips} programs in a row")
            finally:
                for worker in workers.values():
                    worker.stop()

    def try_seed(self, seed: int, folder: Path, workers: dict[str, Worker]) -> bool:
        """Whether its program counts."""
        program = generate(seed, folder)
        checksums = reference.checksums(program, folder)
        if checksums is None:
            return False
        problems = {path: worker.problem(program, checksums) for path, worker in workers.items()}
        problems = {path: problem for path, problem in problems.items() if problem}
        if not problems:
            return True
        # Only where every path disagrees with gcc can gcc's answer be the odd one.
        is_unanimous = [problem.split()[0] for problem in problems.values()] == ["difference"] * len(PATHS)
        if is_unanimous and not reference.is_well_defined(program, folder, checksums):
            print(f"seed {seed}: not well defined, since gcc, its sanitizers and clang disagree", flush=True)
            return False
        with self.lock:
            self.failed += 1
        summary = [f"seed {seed}, {path}: {' '.join(problem.split())[:300]}" for path, problem in problems.items()]
        print(*summary, sep="\n", flush=True)
        path, problem = next(iter(problems.items()))
        program = self.reduced(program, folder, workers[path], problem.split()[0])
        self.options.failures.mkdir(parents=True, exist_ok=True)
        file = self.options.failures / f"csmith_{seed}.cl"
        case = program.case(reference.checksums(program, folder) or checksums)
        file.write_text("".join(f"// {line}\n" for line in summary) + case)
        print(f"seed {seed}: saved as {file}", flush=True)
        return True

    def reduced(self, program: Program, folder: Path, worker: Worker, kind: str) -> Program:
        def still_fails(code: str) -> bool:
            smaller = program.with_code(code)
            checksums = reference.checksums(smaller, folder)
            problem = checksums and worker.problem(smaller, checksums)
            return (
                bool(problem) and problem.split()[0] == kind and reference.is_well_defined(smaller, folder, checksums)
            )

        return program.with_code(reduce(program.code, still_fails, self.options.reduce_seconds))


def main() -> bool:
    parser = argparse.ArgumentParser("tests/csmith/run", description=__doc__)
    length = parser.add_mutually_exclusive_group(required=True)
    length.add_argument("--seconds", type=float, help="start programs for this long")
    length.add_argument("--programs", type=int, help="run this many that count")
    parser.add_argument("--first-seed", type=int, default=0)
    parser.add_argument("--jobs", type=int, default=2)
    parser.add_argument("--library", type=Path, default=TARGET / "debug/libdavit.so")
    parser.add_argument("--failures", type=Path, default=TARGET / "csmith", help="the folder for failures")
    parser.add_argument("--reduce-seconds", type=float, default=60, help="the time for reducing each failure")
    options = parser.parse_args()
    if not options.library.is_file():
        parser.error(f"there is no library {options.library}")
    if options.jobs < 1 or (options.seconds or options.programs or 0) <= 0:
        parser.error("--jobs, --seconds and --programs must be positive")

    campaign = Campaign(options)
    with ThreadPoolExecutor(options.jobs) as pool:
        try:
            list(pool.map(Campaign.job, itertools.repeat(campaign, options.jobs)))
        finally:
            campaign.deadline = 0
    seeds = f"seeds {options.first_seed} to {campaign.next_seed - 1}"
    print(f"{campaign.started} programs, {campaign.failed} failed; {campaign.skipped} more did not count; {seeds}")
    return campaign.started > 0 and campaign.failed == 0


if __name__ == "__main__":
    sys.exit(not main())
