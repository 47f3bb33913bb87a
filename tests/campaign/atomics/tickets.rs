//! Work-items take numbers from a counter, by an atomic or under a lock, and later mark them. Each must be marked once.

use davit_tests::case::{Buffer, Element, Fill};
use fastrand::Rng;

use super::updates::swap_loop;
use super::{Part, Setting};
use crate::dice::Dice;
use crate::features::Feature;

/// Each returns how many `step`s were taken before this one, times `step`. `p` points at two words that start as zero.
const ATOMICS: &[&str] = &[
    "return atomic_add(p, step);",
    "return -atomic_sub(p, step);",
    "return atomic_inc(p) * step;",
    "return -atomic_dec(p) * step;",
    "return atomic_fetch_add_explicit((volatile SPACE atomic_uint *)p, step, memory_order_relaxed);",
    "return atom_add((volatile SPACE ulong *)p, (ulong)step << 31) >> 31;",
];

/// Each runs `WORK` while it holds the lock, which is the word at `LOCK`, or that word as the atomic `GATE`.
const LOCKS: &[&str] = &[
    "while (atomic_exchange(GATE, 1)) {}\n  WORK\n  atomic_store(GATE, 0);",
    "while (atomic_exchange_explicit(GATE, 1, memory_order_acquire)) {}\n  WORK\n  atomic_store_explicit(GATE, 0, memory_order_release);",
    "for (uint open = 0; !atomic_compare_exchange_weak(GATE, &open, 1);) open = 0;\n  WORK\n  atomic_store(GATE, 0);",
    "while (atomic_flag_test_and_set((volatile SPACE atomic_flag *)LOCK)) {}\n  WORK\n  atomic_flag_clear((volatile SPACE atomic_flag *)LOCK);",
    "while (atomic_cmpxchg(LOCK, 0, 1)) {}\n  FENCE WORK FENCE\n  atomic_xchg(LOCK, 0);",
    "for (bool done = false; !done;)\n    if (!atomic_xchg(LOCK, 1)) { FENCE WORK FENCE atomic_xchg(LOCK, 0); done = true; }",
    "do { *busy = atomic_xchg(LOCK, 1); CHORE } while (*busy);\n  FENCE WORK FENCE\n  atomic_xchg(LOCK, 0);",
    "int tries[2] = {1, 1};\n  while (tries[step & 1]) { CHORE tries[step & 1] = atomic_exchange(GATE, 1); }\n  WORK\n  atomic_store(GATE, 0);",
    "int got;\n  do try@(LOCK, &got); while (!got);\n  FENCE WORK FENCE\n  atomic_xchg(LOCK, 0);",
    "do { while (atomic_load(GATE)) {} } while (atomic_fetch_or(GATE, 1));\n  WORK\n  atomic_fetch_and(GATE, 0);",
];
/// Arithmetic that makes lanes worth while. `busy` points at two words of the work-item's own.
const CHORE: &str = "for (uint j = 0; j < step + 3; j++) busy[1] = busy[1] * busy[1] + j;";
const WORK: &[&str] = &["mine = *p; *p = mine + step;", "mine = (*p += step) - step;", "mine = (*p)++ * step;"];

/// The body of the function that takes a ticket.
fn taking(rng: &mut Rng, setting: &Setting, space: &str) -> String {
    let text = match rng.u8(..6) {
        ..4 if setting.features.has(Feature::Locks) => {
            let locked = rng.pick(LOCKS).replace("WORK", rng.pick(WORK));
            let locked = locked.replace("GATE", "(volatile SPACE atomic_uint *)LOCK").replace("LOCK", "lock");
            let fence = "mem_fence(CLK_LOCAL_MEM_FENCE | CLK_GLOBAL_MEM_FENCE);";
            format!("uint mine;\n  {}\n  return mine;", locked.replace("FENCE", fence))
        }
        0 => swap_loop(rng, space, "uint", "old + step") + "\n  return old;",
        1 => swap_loop(rng, space, "uint", "as_uint(as_float(old) + step)") + "\n  return as_float(old);",
        _ => rng.pick(ATOMICS).into(),
    };
    let chore = if rng.one_in(3) { "CHORE\n  " } else { "" };
    format!("{chore}{text}").replace("SPACE", space).replace("CHORE", CHORE)
}

pub fn part(rng: &mut Rng, setting: &Setting) -> Part {
    let is_for_each_group = rng.bool();
    let (is_local, (guard, passes)) = (is_for_each_group && rng.bool(), setting.guard(rng));
    let (space, step) = (if is_local { "local" } else { "global" }, rng.pick(&["1", "1", "3", "one"]));
    let body = taking(rng, setting, space);
    // Only under a lock is the counter plain memory.
    let volatile = if body.contains("mine") && !rng.one_in(4) { "" } else { "volatile " };

    let counters = if is_for_each_group { setting.groups } else { 1 };
    let room = if is_for_each_group {
        setting.items.iter().map(|it| it.local + 1).fold(0, usize::max)
    } else {
        setting.items.len()
    };
    let (mut marks, mut taken) = (vec![0; counters * room], vec![0; counters]);
    for item in setting.items.iter().filter(|item| passes(item.global)) {
        let counter = if is_for_each_group { item.group } else { 0 };
        marks[counter * room + taken[counter]] = 1;
        taken[counter] += 1;
    }
    let marks = Buffer::new(Element::Int, marks.len(), Fill::ZEROS).expecting(Element::Int.encode(marks));

    let (attribute, which) = (setting.attribute(), if is_for_each_group { "group" } else { "0" });
    let mark = rng.pick(&["atomic_inc(&MARK);", "MARK += 1;", "MARK = 1;"]);
    let mark = mark.replace("MARK", &format!("marks@[{which} * {room} + ticket@ / {step}]"));
    let mut part = Part {
        functions: format!(
            "{attribute}uint take@({volatile}{space} uint *p, {space} uint *lock, uint step, global uint *busy) {{\n  {body}\n}}\n"
        ),
        parameters: vec![
            ("global uint *marks@".into(), marks),
            ("global uint *busy@".into(), Buffer::new(Element::Int, 2 * setting.items.len(), Fill::ZEROS)),
        ],
        second: format!("  {guard}{mark}\n"),
        is_for_each_group,
        ..Part::default()
    };
    if body.contains("try@") {
        let attempt = format!("void try@({space} uint *lock, int *got) {{ *got = !atomic_cmpxchg(lock, 0, 1); }}");
        part.functions.insert_str(0, &format!("__attribute__((noinline)) {attempt}\n"));
    }
    let own = if is_local { "0" } else { which };
    part.first = format!(
        "  uint ticket@ = 0;\n  {guard}ticket@ = take@(({space} uint *)(counter@ + {own}), lock@ + {own}, {step}, busy@ + 2 * g);\n"
    );
    if is_local {
        part.setup =
            "  local ulong counter@[1];\n  local uint lock@[1];\n  if (l == 0) counter@[0] = lock@[0] = 0;\n".into();
    } else {
        part.parameters.push(("global ulong *counter@".into(), Buffer::new(Element::Long, counters, Fill::ZEROS)));
        part.parameters.push(("global uint *lock@".into(), Buffer::new(Element::Int, counters, Fill::ZEROS)));
    }
    part
}
