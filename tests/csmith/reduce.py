"""Shrinks a program by dropping statements, for as long as it keeps failing."""

import re
import time
from collections.abc import Callable

HEAD = re.compile(r"\s*(for|if) \(")
# A statement of one line, a variable or its starting value. `work` needs its own few lines.
SIMPLE = re.compile(r"    (?!.*(first\b[^.]|sum =? ?0|int i\b|return sum|func_1\(G\))).*[;,]$|.*lbl_\d+:$|static .*;$")


def end_of_statement(lines: list[str], start: int) -> int:
    """The line after the statement at `start`. csmith gives each brace of a block a line of its own."""
    line = lines[start]
    if line.strip() == "{":
        return lines.index(line.replace("{", "}"), start) + 1
    if not HEAD.match(line) and not (line.startswith("static") and line.endswith(")")):
        return start + 1
    end = end_of_statement(lines, start + 1)
    return end_of_statement(lines, end + 1) if lines[end].strip() == "else" else end


def without_statement(lines: list[str], start: int) -> list[str] | None:
    line = lines[start]
    is_function = line.startswith("static") and "func_" in line
    is_body = start > 0 and HEAD.match(lines[start - 1])
    if is_body or not (is_function or HEAD.match(line) or SIMPLE.match(line)):
        return None
    rest = lines[:start] + lines[end_of_statement(lines, start) :]
    # What is declared here and named elsewhere cannot go, and gcc need not be asked.
    declared = re.match(
        r"(?:static.*?|\s+(?:const|volatile|struct|union|u?int\d+_t)\b.*?|)\b((?:[gl]|func|lbl)_\d+)", line
    )
    is_prototype = is_function and line.endswith(";")
    if declared and not is_prototype:
        users = [other for other in rest if not (other.startswith("static") and other.endswith(";"))]
        if re.search(rf"\b{declared[1]}\b", "\n".join(users)):
            return None
    return rest


def reduce(code: str, still_fails: Callable[[str], bool], seconds: float) -> str:
    deadline, lines, size = time.monotonic() + seconds, code.splitlines(), None
    while size != len(lines):
        size, start = len(lines), 0
        while start < len(lines) and time.monotonic() < deadline:
            fewer = without_statement(lines, start)
            if fewer and still_fails("\n".join(fewer) + "\n"):
                lines = fewer
            else:
                start += 1
    return "\n".join(lines) + "\n"
