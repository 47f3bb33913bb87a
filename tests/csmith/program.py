"""Turns one of csmith's programs into a text that is both a kernel and C.

Its variables move into a struct, of which each work-item has a copy. Some start with values that depend on the
work-item, so that lanes diverge. That is safe: csmith avoids undefined behaviour whatever its integers start as.
"""

import functools
import random
import re
import subprocess
from dataclasses import dataclass, replace
from pathlib import Path

# How many different sets of starting values the work-items have.
VARIANTS = 4
# Global and local sizes: one lane, ragged groups, and enough work-items for the widest code.
LAUNCHES = [(1, 1), (19, None), (64, 16), (72, 8), (300, None), (1024, 64)]
# Local memory holds a copy of the variables for each work-item of a group, so only small groups use it.
LOCAL_COPIES = 16
# How likely each of csmith's features is to be left out. Volatile reads and pointers keep many programs out of lanes.
OMISSIONS = dict.fromkeys(["arrays", "jumps", "packed-struct", "structs", "unions", "consts", "divs"], 0.25)
OMISSIONS |= {"pointers": 0.4, "volatiles": 0.6}

TYPES = {"8": "char", "16": "short", "32": "int", "64": "long"}
PRELUDE = "".join(
    f"typedef signed {name} int{bits}_t; typedef unsigned {name} uint{bits}_t;\n" for bits, name in TYPES.items()
)
SAFE_MATH = """
#include <limits.h>
#include <stdint.h>
#define STATIC static
#define FUNC_NAME(name) safe_##name
#define UNDEFINED(value) (value)
#define LOG_INDEX
#define LOG_EXEC
#include <csmith/safe_math.h>
"""
DECLARATION = re.compile(r"static (?P<type>.*?)(?P<name>g_\d+)(?P<lengths>(\[\d+\])*) = (?P<value>.*);")


@dataclass(frozen=True)
class Program:
    """`code` defines `work(G, variant, zero)`, which gives a checksum.

    `space` is where the variables lie: at `G`, unless they are private.
    """

    code: str
    space: str
    options: str
    items: int
    group: int | None
    # A kernel with a sub-group function runs in lanes whatever that costs.
    forces_lanes: bool

    def with_code(self, code: str) -> "Program":
        return replace(self, code=code)

    def common_text(self) -> str:
        used = sorted(set(re.findall(r"\bsafe_\w+", self.code)))
        return PRELUDE + "".join(safe_functions()[name] for name in used) + self.code

    def kernel(self) -> str:
        """Its one argument holds zeros, and has a spare element that stays so."""
        outside, inside, mine = {
            "private": ("", "", "0"),
            "global": (f"global struct Globals copies[{self.items}];", "", "copies + id"),
            "local": ("", f"local struct Globals copies[{self.group}];", "copies + get_local_id(0)"),
        }[self.space]
        zero = f"sub_group_broadcast(out[{self.items}], 0)" if self.forces_lanes else f"out[{self.items}]"
        return f"""{self.common_text()}{outside}
kernel void k(global int *out) {{
    {inside}
    int id = get_global_id(0);
    out[id] = work({mine}, (id + id / 5) % {VARIANTS}, {zero});
}}
"""

    def expected(self, checksums: list[int]) -> list[int]:
        """What the kernel leaves in its argument, given each variant's checksum."""
        return [checksums[(item + item // 5) % VARIANTS] for item in range(self.items)] + [0]

    def case(self, checksums: list[int]) -> str:
        """A file for tests/tests/kernels/cases."""
        local = f"// local: {self.group}\n" if self.group else ""
        out = " ".join(map(str, self.expected(checksums)))
        return f"// options: {self.options}\n// global: {self.items}\n{local}{self.kernel()}// out: {out}\n"


@functools.cache
def safe_functions() -> dict[str, str]:
    """The text of each of csmith's arithmetic functions, by name."""
    text = subprocess.check_output(["gcc", "-E", "-P", "-"], input=SAFE_MATH, text=True)
    functions = re.finditer(r"^static \w+\s+(safe_\w+).*?^}", text, re.DOTALL | re.MULTILINE)
    return {function[1]: " ".join(function[0].split()) + "\n" for function in functions}


def csmith_options(choices: random.Random) -> list[str]:
    """Sizes that keep most programs quick to compile, with some features left out so that the rest are denser."""
    limits = {
        "funcs": choices.randint(2, 10),
        "block-size": choices.randint(2, 5),
        "block-depth": choices.randint(3, 5),
        "expr-complexity": choices.randint(2, 10),
        "array-dim": choices.randint(1, 3),
        "array-len-per-dim": choices.randint(2, 8),
        "struct-fields": choices.randint(2, 6),
    }
    options = [word for name, limit in limits.items() for word in (f"--max-{name}", str(limit))]
    options += [f"--no-{feature}" for feature, chance in OMISSIONS.items() if choices.random() < chance]
    return [*options, "--no-bitfields", "--no-argc", "--no-hash-value-printf"]


def generate(seed: int, folder: Path) -> Program:
    """csmith leaves a file in `folder`."""
    choices = random.Random(seed)
    command = ["csmith", "--seed", str(seed), *csmith_options(choices)]
    text = subprocess.check_output(command, cwd=folder, text=True)
    items, group = choices.choice(LAUNCHES)
    space = choices.choice(["private", "private", "global", "local" if group and group <= LOCAL_COPIES else "global"])
    forces_lanes = choices.random() < 0.5
    version = "1.2" if space == "private" and not forces_lanes else "3.0"
    return Program(translate(text, space, choices), space, f"-w -cl-std=CL{version}", items, group, forces_lanes)


def translate(text: str, space: str, choices: random.Random) -> str:
    sections = r"/\* --- (?:Struct/Union Declarations|GLOBAL VARIABLES|FORWARD DECLARATIONS) --- \*/|int main \(void\)"
    _, types, variables, functions, main = (without_comments(part) for part in re.split(sections, text))
    declarations = list(DECLARATION.finditer(variables))
    members = "".join(f"    {it['type']}{it['name']}{it['lengths']};\n" for it in declarations)
    values = "".join(f"        .{it['name']} = {starting_value(it, choices)},\n" for it in declarations)
    placing = "__builtin_memcpy(G, &first, sizeof first);"
    if space == "private":
        values, placing = values.replace("G->", "first."), "G = &first;"

    functions = re.sub(r"^(static .*\bfunc_\d+)\((void)?", first_parameter, functions, flags=re.MULTILINE)
    functions = re.sub(r"\b(func_\d+)\((?!struct Globals)(\)?)", first_argument, functions)
    keywords = ["static", "static", "static __attribute__((noinline))"]
    functions = re.sub(r"^static", lambda _: choices.choice(keywords), functions, flags=re.MULTILINE)

    hashing = main[main.index("func_1();") + len("func_1();") : main.index("platform_main_end")]
    hashing = re.sub(r'transparent_crc\((.*), ".*\);', r"sum = (sum ^ \1) * 0x100000001B3UL;", hashing)
    return f"""{types}
struct Globals {{
{members}    char end;
}};
{through_struct(functions)}
static int work(struct Globals *G, int variant, int zero)
{{
    struct Globals first = {{
{values}    }};
    uint64_t sum = 0;
    int i, j, k;
    {placing}
    func_1(G);
{through_struct(hashing).strip(chr(10))}
    return sum ^ sum >> 32;
}}
"""


def without_comments(text: str) -> str:
    lines = re.sub(r"/\*.*?\*/", "", text, flags=re.DOTALL).splitlines()
    return "".join(line.rstrip() + "\n" for line in lines if line.strip())


def through_struct(text: str) -> str:
    return re.sub(r"\bg_\d+", r"G->\g<0>", text)


def first_parameter(match: re.Match) -> str:
    return f"{match[1]}(struct Globals *G" + ("" if match[2] else ", ")


def first_argument(match: re.Match) -> str:
    return f"{match[1]}(G" + (match[2] or ", ")


def starting_value(declaration: re.Match, choices: random.Random) -> str:
    """An integer is a constant, unknown but the same in every work-item, or different among them."""
    value = through_struct(declaration["value"])
    if declaration["lengths"] or not declaration["type"].rstrip().endswith("_t"):
        return value
    different = [f"{value} ^ variant", f"variant == {choices.randrange(VARIANTS)} ? 0 : {value}"]
    return choices.choice([value, f"{value} ^ zero", *different])
