"""A suite's results as a file, and the table of docs/conformance.md that sums up the committed ones.

Two lines give the CTS commit and the mode. Each other is `STATUS TEST`, with `  # the reason` unless it is a pass.
"""

import collections
import re
from dataclasses import dataclass, field
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
COMMITTED = Path(__file__).with_name("results")
PAGE = ROOT / "docs/conformance.md"
NOT_RUN = "not-run"


@dataclass
class Record:
    commit: str = ""
    mode: str = ""
    statuses: dict[str, str] = field(default_factory=dict)
    reasons: dict[str, str] = field(default_factory=dict)

    @staticmethod
    def read(path: Path) -> "Record":
        if not path.exists():
            return Record()
        commit, mode, *lines = path.read_text().splitlines()
        record = Record(commit.removeprefix("commit:").strip(), mode.removeprefix("mode:").strip())
        for line in lines:
            outcome, _, reason = line.partition("  # ")
            status, test = outcome.split(" ", 1)
            record.statuses[test], record.reasons[test] = status, reason
        return record

    def write(self, path: Path) -> None:
        lines = [f"commit: {self.commit}", f"mode: {self.mode}".strip()]
        for test, status in sorted(self.statuses.items(), key=lambda it: (it[1] == "pass", it[0])):
            lines.append(f"{status} {test}  # {self.reasons[test]}" if self.reasons.get(test) else f"{status} {test}")
        # An interrupted run must leave a whole file to resume from.
        path.parent.mkdir(parents=True, exist_ok=True)
        path.with_suffix(".new").write_text("\n".join(lines) + "\n")
        path.with_suffix(".new").replace(path)

    def with_reasons_of(self, known: "Record") -> "Record":
        kept = {test: why for test, why in known.reasons.items() if known.statuses[test] == self.statuses.get(test)}
        return Record(self.commit, self.mode, self.statuses, kept)

    def complaints(self, known: "Record", tests: list[str]) -> list[str]:
        """Each of these tests whose outcome is not the known one, or is neither a pass nor explained."""
        lines = []
        for test in tests:
            before, now = known.statuses.get(test, "absent"), self.statuses.get(test, "absent")
            if now != before:
                lines.append(f"{test}: {before} -> {now}")
            elif now != "pass" and not known.reasons[test]:
                lines.append(f"{test}: {now}, and the committed results give no reason")
        return lines

    def summary(self) -> str:
        return ", ".join(f"{count} {it}" for it, count in collections.Counter(self.statuses.values()).most_common())


def table(records: dict[str, Record]) -> str:
    """Whatever ran and is neither a pass nor a skip counts as failed."""
    lines, totals = ["| suite | pass | skip | fail | not run | mode |", "|---|--:|--:|--:|--:|---|"], [0] * 4
    for name, record in records.items():
        counts = collections.Counter(record.statuses.values())
        passed, skipped, not_run = counts["pass"], counts["skip"], counts[NOT_RUN]
        row = [passed, skipped, counts.total() - passed - skipped - not_run, not_run]
        totals = [total + count for total, count in zip(totals, row, strict=True)]
        mode = f"`{record.mode}`" if record.mode else "full"
        lines.append(f"| {name} | {' | '.join(str(count or '') for count in row)} | {mode} |")
    lines.append(f"| **all** | {' | '.join(f'**{total}**' for total in totals)} | |")
    commits = ", ".join(f"`{it}`" for it in sorted({record.commit for record in records.values()}))
    return "\n".join([f"The CTS is at commit {commits}.", "", *lines]) + "\n"


def page_with_committed_results() -> str:
    paths = sorted(COMMITTED.glob("*.txt"), key=lambda path: path.stem.lower())
    text = table({path.stem: Record.read(path) for path in paths})
    return re.sub(r"(?s)(?<=<!-- cts -->\n).*(?=<!-- /cts -->)", lambda _: text, PAGE.read_text())
