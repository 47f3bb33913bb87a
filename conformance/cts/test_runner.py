"""The runner, on a shell script that behaves as CTS programs do."""

import subprocess
from pathlib import Path

import pytest
from catalogue import SUITES
from record import COMMITTED, PAGE, Record, page_with_committed_results, table

PROGRAM = r"""#!/bin/sh
[ "$1" = --list ] && exec printf 'Tests:\n\tgood\n\tskips\n\tfails\n\tcrashes\n\thangs\n\tsilent\n\tlate\n\tidle\n'
echo "$1" >>ran
report() { echo "{\"results\": {\"$1\": \"$2\"}}" >"$CL_CONFORMANCE_RESULTS_FILENAME"; }
case $1 in
    good) report good pass ;;
    skips) report skips skip ;;
    fails) report fails fail; exit 1 ;;
    crashes) report crashes pass; kill -SEGV $$ ;;
    hangs) report hangs pass; sleep 100 ;;
    silent) report good pass ;;
    late) report late pass; exit 1 ;;
    idle) report idle pass; echo "Test not run because of the weather" ;;
esac
"""


@pytest.fixture
def run(tmp_path):
    program = tmp_path / "built here/test_atomics"
    program.parent.mkdir()
    program.write_text(PROGRAM)
    program.chmod(0o755)

    def run(*arguments):
        (program.parent / "ran").write_text("")
        command = [Path(__file__).with_name("run"), tmp_path, "--library", program, "--output", tmp_path, *arguments]
        assert subprocess.run(command, check=False).returncode == 1
        return Record.read(tmp_path / "atomics/outcomes.txt").statuses, (program.parent / "ran").read_text().split()

    return run


def test_only_a_reported_pass_with_a_clean_exit_is_a_pass(run):
    statuses, _ = run("atomics:[!h]*")
    expected = {"good": "pass", "skips": "skip", "fails": "fail", "crashes": "crash", "silent": "no-result"}
    assert statuses == expected | {"late": "fail", "idle": "skip", "hangs": "not-run"}
    assert run("atomics:hangs", "--timeout", "0.2")[0]["hangs"] == "timeout"


def test_a_run_resumes_and_retries(run):
    assert run("atomics:good", "atomics:fails")[1] == ["good", "fails"]
    assert run("atomics:[gfs][oak]*", "--resume")[1] == ["skips"]
    assert run("atomics:[gf]*", "--retry")[1] == ["fails"]


def test_changes_and_unexplained_skips_are_complaints():
    known = Record("", "", {"a": "pass", "b": "skip", "c": "skip", "d": "pass"}, {"b": "No pipes.", "c": ""})
    found = Record("", "", {"a": "skip", "b": "skip", "c": "skip"})
    assert [line[:12] for line in found.complaints(known, list("abcd"))] == [
        "a: pass -> s",
        "c: skip, and",
        "d: pass -> a",
    ]


def test_the_table_counts_only_passes_as_passes():
    statuses = dict(zip("abcde", ["pass", "skip", "timeout", "no-result", "not-run"], strict=True))
    assert "| api | 1 | 1 | 2 | 1 | `-w` |" in table({"api": Record("1f", "-w", statuses)})


def test_every_suite_has_explained_results_and_the_page_shows_them():
    for name in SUITES:
        record = Record.read(COMMITTED / f"{name}.txt")
        assert record.commit and record.statuses and not record.complaints(record, list(record.statuses)), name
    assert PAGE.read_text() == page_with_committed_results()
