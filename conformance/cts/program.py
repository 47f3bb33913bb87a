"""Runs a CTS program, one test a process, and tells what became of the test."""

import fnmatch
import json
import os
import signal
import subprocess
import tempfile
from dataclasses import dataclass
from pathlib import Path

from catalogue import EMPTY_PASSES, Suite, split_mode


@dataclass
class Program:
    suite: Suite
    path: Path
    library: Path
    mode: str

    def tests(self) -> list[str]:
        listing = subprocess.run([self.path, "--list"], capture_output=True, text=True, check=True).stdout
        names = [line.strip() for line in listing.splitlines() if line.startswith("\t")]
        return [name for name in names if any(fnmatch.fnmatchcase(name, it) for it in self.suite.tests.split())]

    def run(self, test: str, log: Path, seconds: float) -> str:
        """The test's status. Programs exit with 0 after a skip or a bad flag, so their report decides."""
        settings, arguments = split_mode(self.mode)
        display = ["xvfb-run", "--auto-servernum"] if self.suite.needs_display else []
        command = [*display, str(self.path), *([test] if self.suite.takes_test_name else []), *arguments]
        with tempfile.TemporaryDirectory() as scratch, log.open("w") as output:
            report = Path(scratch, "report.json")
            Path(scratch, "davit.icd").write_text(f"{self.library}\n")
            own = {"OCL_ICD_VENDORS": scratch, "DAVIT_CACHE_SIZE": "0", "CL_CONFORMANCE_RESULTS_FILENAME": str(report)}
            # The mode is recorded, so nothing else may thin a run or change the driver.
            inherited = {name: it for name, it in os.environ.items() if not name.startswith(("DAVIT_", "CL_"))}
            process = subprocess.Popen(
                command,
                cwd=self.path.parent,
                env=inherited | own | settings,
                stdin=subprocess.DEVNULL,
                stdout=output,
                stderr=output,
                process_group=0,
            )
            try:
                return status(process.wait(seconds), report, log, test)
            except subprocess.TimeoutExpired:
                return "timeout"
            finally:
                if process.returncode is None:
                    os.killpg(process.pid, signal.SIGKILL)
                    process.wait()


def status(code: int, report: Path, log: Path, test: str) -> str:
    if code < 0:
        return "crash"
    try:
        reported = json.loads(report.read_text())["results"][test]
    except (OSError, ValueError, KeyError):
        return "no-result"
    if code != 0 or reported != "pass":
        return "fail" if code != 0 else reported
    printed = log.read_text(errors="replace")
    truths = (it for tests, words, it in EMPTY_PASSES if fnmatch.fnmatchcase(test, tests) and words in printed)
    return next(truths, "pass")
