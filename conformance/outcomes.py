"""The files of results/. A line is `STATUS TEST`, and whatever is not a pass is followed by `  # the reason`."""

from pathlib import Path

# The status of each test.
Outcomes = dict[str, str]


def read(path: Path) -> dict[str, tuple[str, str]]:
    """The status and the reason of each test."""
    known = {}
    for line in path.read_text().splitlines() if path.exists() else []:
        outcome, _, reason = line.partition("  # ")
        status, test = outcome.split(" ", 1)
        known[test] = status, reason
    return known


def write(path: Path, found: Outcomes) -> None:
    known, lines = read(path), []
    for test, status in sorted(found.items(), key=lambda it: (it[1] == "pass", it[0])):
        before, reason = known.get(test, ("", ""))
        lines.append(f"{status} {test}  # {reason}\n" if reason and before == status else f"{status} {test}\n")
    path.write_text("".join(lines))


def complaints(path: Path, found: Outcomes) -> list[str]:
    """Each outcome that differs from the file's, and each failure or skip that the file does not explain."""
    known, lines = read(path), []
    for test in sorted(known.keys() | found.keys()):
        (before, reason), now = known.get(test, ("absent", "")), found.get(test, "absent")
        if now != before:
            lines.append(f"{test}: {before} -> {now}")
        elif now != "pass" and not reason:
            lines.append(f"{test}: {now}, and {path.name} gives no reason")
    return lines
