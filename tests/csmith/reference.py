"""What a program gives as C."""

import subprocess
from pathlib import Path

from program import VARIANTS, Program

# Nearly every program that ends at all does so in microseconds.
CPU_MICROSECONDS = 20_000
MAIN = f"""
int printf(const char *, ...);
int setitimer(int, const void *, void *);
int main(void) {{
    enum {{ ITIMER_VIRTUAL = 1 }};
    long limit[4] = {{0, 0, 0, {CPU_MICROSECONDS}}};
    setitimer(ITIMER_VIRTUAL, limit, 0);
    for (int variant = 0; variant < {VARIANTS}; variant++) {{
        struct Globals copy;
        printf("%d\\n", work(&copy, variant, 0));
    }}
}}
"""
GCC = ["gcc", "-w"]
# A program that reads what it never set, or hangs on the order of evaluation, gives these other results than GCC.
SCEPTICS = [
    [
        "gcc",
        "-Werror=return-type",
        "-ftrivial-auto-var-init=pattern",
        "-fsanitize=address,undefined",
        "-fno-sanitize=alignment",
        "-fno-sanitize-recover=all",
    ],
    ["clang-15", "-w", "-ftrivial-auto-var-init=pattern"],
]


def checksums(program: Program, folder: Path, compiler: list[str] = GCC) -> list[int] | None:
    """One for each variant, or None if the program does not compile or end well."""
    executable = folder / "program"
    command = [*compiler, "-O0", "-fwrapv", "-fsigned-char", "-pipe", "-x", "c", "-", "-o", str(executable)]
    built = subprocess.run(command, input=program.common_text() + MAIN, text=True, capture_output=True, check=False)
    if built.returncode != 0:
        return None
    ran = subprocess.run([executable], env={"ASAN_OPTIONS": "detect_leaks=0"}, capture_output=True, check=False)
    return [int(word) for word in ran.stdout.split()] if ran.returncode == 0 else None


def is_well_defined(program: Program, folder: Path, wanted: list[int]) -> bool:
    return all(checksums(program, folder, compiler) == wanted for compiler in SCEPTICS)
