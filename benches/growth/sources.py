"""Programs that grow in one direction each. A shape gives the source for a size."""

from collections.abc import Callable


def kernel(body: str, before: str = "") -> str:
    return f"""{before}
    kernel void k(global uint *p, local uint *shared, uint n) {{
        uint i = get_global_id(0), l = get_local_id(0), x = p[i];
        {body}
        p[i] = x;
    }}"""


def repeat(template: str, size: int) -> str:
    """Copies with each one's number for `@`, and the next one's for `$`."""
    return "".join(template.replace("@", str(it)).replace("$", str(it + 1)) + "\n" for it in range(size))


def nest(opening: str, size: int) -> str:
    return kernel(repeat(opening, size) + "x ^= p[x];" + "}" * size)


def loop(body: str) -> str:
    return kernel(f"for (uint j = 0; j < n; j++) {{ {body} }}")


def labels(size: int, target: Callable[[int], int]) -> str:
    """Statements that each have a label, and may go to that of `target`."""
    step = "L{0}: x = x * 3 + {0}; if (++l > n) goto end; if (x & 8) goto L{1};\n"
    return kernel("".join(step.format(it, min(target(it), size - 1)) for it in range(size)) + "end:;")


HELPER = "uint f@(uint x, global uint *p) { return x & 1 ? x * @ + p[x >> 9] : rotate(x, 3u) ^ @; }"
KEPT = "__attribute__((noinline)) "
CHAIN = "uint f$(uint x) { return f@(x * 3 + @) ^ x; }"

# The smaller size, and the source.
SHAPES: dict[str, tuple[int, Callable[[int], str]]] = {
    "long function": (3000, lambda size: kernel(repeat("x = x * 31 + rotate(x, 5u) ^ @;", size))),
    "many accesses": (500, lambda size: kernel(repeat("p[i + @ * n] += x; x ^= p[i + $];", size))),
    "many branches": (500, lambda size: kernel(repeat("if (x % 7 == @ % 5) p[i] = x; else x += p[x & @];", size))),
    "many loops": (200, lambda size: kernel(repeat("for (uint j = 0; j < n; j++) x = x * 5 + p[j + @];", size))),
    "many cases": (300, lambda size: kernel("switch (x) {" + repeat("case @: x = p[i + @] * @; break;", size) + "}")),
    "many variables": (300, lambda size: kernel(repeat("uint v@ = p[i + @];", size) + repeat("p[x++] = v@;", size))),
    "many arrays": (100, lambda size: kernel(repeat("uint a@[4] = {x, n, @}; x += a@[x & 3];", size))),
    "many functions": (500, lambda size: kernel(repeat("x = f@(x, p);", size), repeat(HELPER, size))),
    "many kept calls": (200, lambda size: kernel(repeat("x = f@(x, p);", size), repeat(KEPT + HELPER, size))),
    "chain of calls": (
        500,
        lambda size: kernel(f"x = f{size}(x);", "uint f0(uint x) { return x; }" + repeat(CHAIN, size)),
    ),
    "many kernels": (50, lambda size: repeat(kernel("x += @;").replace(" k(", " k@("), size)),
    "many barriers": (50, lambda size: kernel(repeat("shared[l] = x; barrier(1); x += shared[l ^ @ % 8];", size))),
    "barriers in branches": (
        50,
        lambda size: kernel(repeat("if (n & @) { shared[l] += x; barrier(1); } x += shared[@];", size)),
    ),
    "chain of ?:": (300, lambda size: kernel("x = " + repeat("x == @ ? p[i + @] : ", size) + "0;")),
    "chain of else-ifs": (300, lambda size: kernel(repeat("if (x == @) x = p[i + @]; else ", size) + "x = 0;")),
    "chain of ||": (300, lambda size: kernel("if (" + repeat("p[i + @] == x || ", size) + "n) x = 0;")),
    "cases that fall through": (
        300,
        lambda size: kernel("switch (x) {" + repeat("case @: x += p[i + @];", size) + "}"),
    ),
    "many returns": (300, lambda size: kernel(repeat("x += p[i + @]; if (x == n) { p[i] = @; return; }", size))),
    "many breaks": (300, lambda size: loop(repeat("x += p[j + @]; if (x == n) break;", size))),
    "many continues": (300, lambda size: loop(repeat("x += p[j + @]; if (x == n) continue;", size))),
    "many ways out": (300, lambda size: loop(repeat("uint t@ = p[j + @]; if (t@ == x) { p[l] = t@; break; }", size))),
    "state machine": (
        300,
        lambda size: loop(
            "switch (x) {" + repeat("case @: x = p[j + @]; if (x & 1) break; continue;", size) + "} x++;"
        ),
    ),
    "forward gotos": (300, lambda size: labels(size, lambda it: min(it + 1 + it * 7 % 50, size - 1))),
    "backward gotos": (300, lambda size: labels(size, lambda it: it - it % 16 + it * 7 % 16)),
    "tangled gotos": (300, lambda size: labels(size, lambda it: (it * 7 + 3) % size)),
    "nested branches": (100, lambda size: nest("if (x != @) { x += p[i + @];", size)),
    "nested loops": (12, lambda size: nest("for (uint j = 0; j < n; j++) { x += j;", size)),
    "nested brackets": (400, lambda size: kernel("x = " + repeat("(@ ^ x + ", size) + "n" + ")" * size + ";")),
}
