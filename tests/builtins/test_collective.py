"""The work-group and sub-group functions, in groups whose last sub-group is not full."""

import numpy as np
import pytest
from device import INTEGERS, NAMES, TYPES, assert_same, build, launch

GROUP, GROUPS = (7, 3), 2
SIZE = 21
ITEM = np.tile(np.arange(SIZE), GROUPS)
LANE = ITEM % 8
# Which work-group and which sub-group each work-item is in.
WORK_GROUP = np.arange(GROUPS).repeat(SIZE)
SUB_GROUP = WORK_GROUP * 3 + ITEM // 8
EVERYONE = np.ones(len(ITEM), bool)


def check(expected, x, active=EVERYONE):
    """Each expression of `x` and `lane` gives its array, for the work-items that are active."""
    name, out = NAMES[x.dtype], np.zeros((len(expected), len(x)), x.dtype)
    lines = "\n".join(f"out[{k * len(x)} + i] = {text};" for k, text in enumerate(expected))
    source = f"""
    kernel void k(global {name} *in, global uchar *active, global {name} *out) {{
        size_t i = get_group_id(0) * {SIZE} + get_local_linear_id();
        uint lane = get_sub_group_local_id();
        {name} x = in[i];
        if ({"true" if active.all() else "active[i]"}) {{ {lines} }}
    }}"""
    launch(build(source), (GROUP[0] * GROUPS, GROUP[1]), x, active.astype(np.uint8), out, group=GROUP)
    for (text, want), got in zip(expected.items(), out, strict=True):
        assert_same(got[active], (np.zeros_like(x) + want).astype(x.dtype)[active], text)


def values(name):
    return (
        np.random.default_rng(1)
        .choice([1, 1, 1, 2, 3, -1] if name[0] != "u" else [1, 1, 2, 3], len(ITEM))
        .astype(TYPES[name])
    )


def operations(name):
    """Each operation that the type has, and its neutral value."""
    low, high = (np.iinfo(TYPES[name]).min, np.iinfo(TYPES[name]).max) if name in INTEGERS else (-np.inf, np.inf)
    found = {"add": (np.add, 0), "min": (np.minimum, high), "max": (np.maximum, low), "mul": (np.multiply, 1)}
    if name in INTEGERS:
        found |= {"and": (np.bitwise_and, ~TYPES[name](0)), "or": (np.bitwise_or, 0), "xor": (np.bitwise_xor, 0)}
    if name == "int":
        found |= {f"logical_{op}": (getattr(np, f"logical_{op}"), op == "and") for op in ("and", "or", "xor")}
    return found


def fold(x, operation, members):
    """For each work-item, the values of those in its row of `members`, combined."""
    function, neutral = operation
    return np.array([function.reduce(x[row], initial=neutral) for row in members]).astype(x.dtype)


def reductions(prefix, x, names, team, active=EVERYONE):
    together = (team[:, None] == team) & active
    kinds = {"reduce": together, "scan_inclusive": np.tril(together), "scan_exclusive": np.tril(together, -1)}
    chosen = {op: it for op, it in operations(NAMES[x.dtype]).items() if names is None or op in names}
    return {f"{prefix}_{kind}_{op}(x)": fold(x, it, who) for op, it in chosen.items() for kind, who in kinds.items()}


@pytest.mark.parametrize("name", ["int", "uint", "long", "ulong", "half", "float", "double"])
def test_work_group_reductions_and_broadcasts(name):
    x = values(name)
    check(reductions("work_group", x, ["add", "min", "max"], WORK_GROUP), x)
    check(reductions("work_group", x, ["mul", "and", "or", "xor", "logical_xor"], WORK_GROUP), x)
    x = np.arange(len(x)).astype(x.dtype)
    spellings = {"3": 3, "2, 1": 9, "6, 2, 0": 20}
    check({f"work_group_broadcast(x, {text})": WORK_GROUP * SIZE + item for text, item in spellings.items()}, x)


def test_one_reduction_used_again_and_again():
    x = np.arange(len(ITEM), dtype=np.int32)
    want = np.cumsum(np.cumsum(np.cumsum(x.reshape(GROUPS, -1), 1), 1), 1)
    loop = "({ int y = x; for (int k = 0; k < 3; k++) y = work_group_scan_inclusive_add(y); y; })"
    check({loop: want.ravel(), "work_group_reduce_max(work_group_reduce_max(x) - x)": SIZE - 1}, x)


def test_votes():
    x = np.ones(len(ITEM), np.int32)
    x[9] = 0
    expected = {"work_group_all(x)": WORK_GROUP != 0, "work_group_any(!x)": WORK_GROUP == 0}
    check(expected | {"sub_group_all(x)": SUB_GROUP != 1, "sub_group_any(!x)": SUB_GROUP == 1}, x)


def test_sub_group_shape():
    size = np.where(ITEM < 16, 8, 5)
    expected = {"lane": LANE, "get_sub_group_id()": ITEM // 8, "get_sub_group_size()": size}
    expected |= {"get_max_sub_group_size()": 8, "get_num_sub_groups()": 3, "get_enqueued_num_sub_groups()": 3}
    masks = {"eq": 1 << LANE, "lt": (1 << LANE) - 1, "le": (2 << LANE) - 1}
    masks |= {"ge": (1 << size) - (1 << LANE), "gt": (1 << size) - (2 << LANE)}
    check(expected | {f"get_sub_group_{which}_mask().x": it for which, it in masks.items()}, values("int"))


@pytest.mark.parametrize("name", TYPES)
def test_sub_group_reductions(name):
    x, active = values(name), np.random.default_rng(2).random(len(ITEM)) < 0.7
    check(reductions("sub_group", x, ["add", "min", "max"], SUB_GROUP), x)
    expected = reductions("sub_group_non_uniform", x, None, SUB_GROUP, active)
    pairs = (SUB_GROUP[:, None] == SUB_GROUP) & (LANE[:, None] // 2 == LANE // 2) & active
    expected |= {f"sub_group_clustered_reduce_{op}(x, 2)": fold(x, it, pairs) for op, it in operations(name).items()}
    check(expected, x, active)


@pytest.mark.parametrize("name", TYPES)
def test_sub_group_exchanges(name):
    x = np.arange(len(ITEM)).astype(TYPES[name])
    lanes = {
        "sub_group_broadcast(x, 3)": 3,
        f"sub_group_broadcast(({name}3)(0, 0, x), 2).z": 2,
        f"sub_group_non_uniform_broadcast(({name}16)x, 4).sb": 4,
        "sub_group_shuffle(x, 7 - lane)": 7 - LANE,
        "sub_group_shuffle_xor(x, 5)": LANE ^ 5,
        "sub_group_shuffle_up(x, lane / 2)": LANE - LANE // 2,
        "sub_group_shuffle_down(x, lane < 5 ? 3 : 0)": np.where(LANE < 5, LANE + 3, LANE),
        "sub_group_rotate(x, -3)": (LANE - 3) % 8,
        "sub_group_clustered_rotate(x, 1, 4)": LANE & 4 | (LANE + 1) & 3,
    }
    check({text: np.arange(len(x)) - LANE + lane for text, lane in lanes.items()}, x, ITEM < 16)


def test_ballots_count_only_active_work_items():
    rng = np.random.default_rng(3)
    x, active = rng.integers(0, 2, len(ITEM), np.int32), (rng.random(len(ITEM)) < 0.7) | (LANE == 4)
    x[LANE == 4] = 1
    together = (SUB_GROUP[:, None] == SUB_GROUP) & active
    voters, first = together & (x != 0), together.argmax(1)
    expected = {
        "sub_group_ballot(x).x": (voters << LANE).sum(1),
        "sub_group_inverse_ballot(sub_group_ballot(x))": x,
        "sub_group_ballot_bit_extract(sub_group_ballot(x), 2)": (voters & (LANE == 2)).any(1),
        "sub_group_ballot_bit_count(sub_group_ballot(x))": voters.sum(1),
        "sub_group_ballot_inclusive_scan(sub_group_ballot(x))": np.tril(voters).sum(1),
        "sub_group_ballot_exclusive_scan(sub_group_ballot(x))": np.tril(voters, -1).sum(1),
        "sub_group_ballot_find_lsb(sub_group_ballot(x))": LANE[voters.argmax(1)],
        "sub_group_ballot_find_msb(sub_group_ballot(x))": (voters * LANE).max(1),
        "sub_group_elect()": first == np.arange(len(x)),
        "sub_group_broadcast_first((int)lane)": LANE[first],
        "sub_group_non_uniform_all(x)": (voters == together).all(1),
        "sub_group_non_uniform_any(!x)": (voters != together).any(1),
        "sub_group_non_uniform_all_equal(x)": (voters == together).all(1),
    }
    check(expected, x, active)
