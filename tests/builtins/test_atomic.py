"""The atomic functions, with many groups at one location."""

import numpy as np
import pytest
from device import TYPES, build, launch, random_bits

COUNT = 4096
FOLDS = {"add": np.add, "sub": np.subtract, "min": np.minimum, "max": np.maximum}
BITWISE = {"and": np.bitwise_and, "or": np.bitwise_or, "xor": np.bitwise_xor}
SPELLINGS = [
    "atomic_{op}({p}, {x})",
    "atom_{op}({p}, {x})",
    "atomic_fetch_{op}((volatile {space} atomic_{name} *){p}, {x})",
    "atomic_fetch_{op}_explicit((volatile atomic_{name} *){p}, {x}, memory_order_relaxed)",
    "atomic_fetch_{op}_explicit((volatile {space} atomic_{name} *){p}, {x}, memory_order_acq_rel, memory_scope_device)",
]
ATOMIC = ["int", "uint", "long", "ulong", "float", "double"]


@pytest.mark.parametrize(
    ("name", "spelling"), [(name, it) for name in ATOMIC for it in SPELLINGS if "fetch" in it or name in ATOMIC[:4]]
)
def test_operations_in_global_and_local_memory(name, spelling):
    rng, real = np.random.default_rng(1), name in ("float", "double")
    folds = FOLDS if real else FOLDS | BITWISE
    values = rng.integers(-999, 999, COUNT).astype(name[0]) if real else random_bits(rng, TYPES[name], COUNT)
    totals, parts = np.full(len(folds), 5, values.dtype), np.zeros((COUNT // 4, len(folds)), values.dtype)
    calls = [
        spelling.format(op=op, name=name, space=space, p=f"&{array}[{k}]", x="x") + ";"
        for k, op in enumerate(folds)
        for space, array in [("global", "totals"), ("local", "shared")]
    ]
    source = f"""
    kernel void k(global {name} *values, global {name} *totals, global {name} *parts) {{
        local {name} shared[{len(folds)}];
        {name} x = values[get_global_id(0)];
        for (int i = get_local_id(0); i < {len(folds)}; i += 4) shared[i] = 5;
        barrier(CLK_LOCAL_MEM_FENCE);
        {" ".join(calls)}
        barrier(CLK_LOCAL_MEM_FENCE);
        for (int i = get_local_id(0); i < {len(folds)}; i += 4) parts[get_group_id(0) * {len(folds)} + i] = shared[i];
    }}"""
    launch(build(source), (COUNT,), values, totals, parts, group=(4,))
    for k, (op, fold) in enumerate(folds.items()):
        assert totals[k] == fold.reduce(values, initial=5, dtype=values.dtype), op
        assert (parts[:, k] == fold.reduce(values.reshape(-1, 4), 1, initial=5, dtype=values.dtype)).all(), op


TICKETS = [
    "{name} old = atom_inc(p);",
    "{name} old = -atom_dec(p);",
    "{name} old = *p, seen; while ((seen = atom_cmpxchg(p, old, old + 1)) != old) old = seen;",
    "{name} old = atom_xchg(p, ({name})get_global_id(0) + 1);",
]
C11_TICKETS = [
    "{name} old = atomic_fetch_add(a, ({name})1);",
    "{name} old = atomic_exchange(a, ({name})get_global_id(0) + 1);",
    "{name} old = atomic_load(a); while (!atomic_compare_exchange_weak(a, &old, old + 1));",
    """{name} old = atomic_load_explicit(a, memory_order_relaxed, memory_scope_device);
    while (!atomic_compare_exchange_strong_explicit(a, &old, old + 1, memory_order_seq_cst, memory_order_relaxed));""",
]


@pytest.mark.parametrize(
    ("name", "ticket"), [(name, it) for name in ATOMIC for it in C11_TICKETS + TICKETS * (name in ATOMIC[:4])]
)
def test_each_old_value_is_seen_once(name, ticket):
    counter, seen = np.zeros(1, TYPES[name]), np.zeros(COUNT, TYPES[name])
    source = f"""
    kernel void k(volatile global {name} *p, global {name} *out) {{
        volatile global atomic_{name} *a = (volatile global atomic_{name} *)p;
        {ticket.format(name=name)}
        out[get_global_id(0)] = old;
    }}"""
    launch(build(source), (COUNT,), counter, seen, group=(32,))
    last = -counter if "dec" in ticket else counter
    assert (np.sort(np.concatenate([seen, last])) == np.arange(COUNT + 1)).all()


def test_a_flag_guards_plain_memory():
    flag, total = np.zeros(1, np.int32), np.zeros(1, np.int32)
    source = """
    kernel void k(global atomic_flag *lock, global int *total) {
        while (atomic_flag_test_and_set_explicit(lock, memory_order_acquire, memory_scope_device));
        *total += 1;
        atomic_work_item_fence(CLK_GLOBAL_MEM_FENCE, memory_order_release, memory_scope_device);
        atomic_flag_clear(lock);
    }"""
    launch(build(source), (COUNT,), flag, total, group=(16,))
    assert (flag[0], total[0]) == (0, COUNT)


def test_stores_and_float_exchange():
    cells = np.float32([1, 2, 3, 4])
    source = """
    kernel void k(global float *p) {
        atomic_init((global atomic_float *)p, 5.5f);
        atomic_store((global atomic_float *)p + 1, atomic_xchg(p + 2, 7.5f));
        mem_fence(CLK_GLOBAL_MEM_FENCE);
        atomic_store_explicit((global atomic_float *)p + 3, -0.5f, memory_order_release);
    }"""
    launch(build(source), (1,), cells)
    assert cells.tolist() == [5.5, 3, 7.5, -0.5]
