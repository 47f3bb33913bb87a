//! Updates of a word by a compare-and-swap loop, under any type that fits in it. All numbers are small integers, so
//! that floating-point sums are exact.

use davit_tests::case::{Buffer, Element, Fill};
use fastrand::Rng;

use super::{BARRIER, Part, Setting};
use crate::dice::Dice;
use crate::features::Feature;

/// The types under which a word is updated, with their elements and lanes.
const VIEWS: &[(&str, Element, usize)] = &[
    ("float", Element::Float, 1),
    ("float", Element::Float, 1),
    ("double", Element::Double, 1),
    ("float2", Element::Float, 2),
    ("float2", Element::Float, 2),
    ("int", Element::Int, 1),
    ("long", Element::Long, 1),
    ("int2", Element::Int, 2),
    ("short2", Element::Short, 2),
    ("short4", Element::Short, 4),
];
const HALF_VIEWS: &[(&str, Element, usize)] = &[("half2", Element::Half, 2), ("half4", Element::Half, 4)];
/// Each adds less than 8, and a `half` counts exactly to 2048.
const MOST_ITEMS_FOR_HALVES: usize = 128;

/// The new value from `OLD` and the operand `a`, in both languages.
type Operation = (&'static str, fn(i64, i64) -> i64);

const OPERATIONS: &[Operation] = &[
    ("OLD + a", |old, a| old + a),
    ("OLD + a", |old, a| old + a),
    ("a + OLD", |old, a| old + a),
    ("OLD - a", |old, a| old - a),
    ("OLD + a + a", |old, a| old + 2 * a),
    ("a - -OLD", |old, a| old + a),
    ("max(OLD, a)", i64::max),
    ("min(OLD, -a)", |old, a| old.min(-a)),
];

/// Each applies `NEW` to the word at `p`, whose type is `BITS`.
const LOOPS: &[&str] = &[
    "BITS old, seen = 0;\n  do { old = seen; seen = CAS(p, old, NEW); } while (seen != old);",
    "BITS old, seen = *p;\n  do { old = seen; seen = CAS(p, old, NEW); } while (old != seen);",
    "BITS old;\n  do old = *p; while (CAS(p, old, NEW) != old);",
    "BITS old = *p, seen;\n  while ((seen = CAS(p, old, NEW)) != old) old = seen;",
    "BITS old = *p;\n  for (;;) { BITS seen = CAS(p, old, NEW); if (seen == old) break; old = seen; }",
    "BITS old = atomic_load(ATOMIC);\n  while (!atomic_compare_exchange_weak(ATOMIC, &old, NEW)) {}",
    "BITS old;\n  do old = atomic_load(ATOMIC); while (!atomic_compare_exchange_strong(ATOMIC, &old, NEW));",
];

/// One of the [`LOOPS`], after which `old` has the bits that were replaced.
pub fn swap_loop(rng: &mut Rng, space: &str, bits: &str, new: &str) -> String {
    let (text, swap) = (rng.pick(LOOPS), if bits == "uint" { "atomic_cmpxchg" } else { "atom_cmpxchg" });
    let text = text.replace("ATOMIC", &format!("(volatile {space} atomic_{bits} *)p"));
    text.replace("BITS", bits).replace("CAS", swap).replace("NEW", new)
}

pub fn part(rng: &mut Rng, setting: &Setting) -> Part {
    let has_halves = setting.features.has(Feature::Halves) && setting.items.len() <= MOST_ITEMS_FOR_HALVES;
    let (view, element, lanes) = rng.pick(if has_halves { HALF_VIEWS } else { VIEWS });
    let bits = if element.bytes() * lanes == 4 { "uint" } else { "ulong" };
    let ((operation, apply), (guard, passes)) = (rng.pick(OPERATIONS), setting.guard(rng));
    let (is_local, cells, spread) = (rng.one_in(4), rng.pick(&[1, 1, 3, 16]), rng.pick(&[0, 0, 3]));

    let cell = |item: &super::Item| usize::from(is_local) * item.group * cells + item.global % cells;
    let mut totals = vec![0; if is_local { setting.groups } else { 1 } * cells * lanes];
    for item in setting.items.iter().filter(|item| passes(item.global)) {
        for (lane, total) in totals[cell(item) * lanes..][..lanes].iter_mut().enumerate() {
            *total = apply(*total, (1 + lane + (item.global & spread)) as i64);
        }
    }
    let expected = element.encode(totals.iter().map(|&total| element.bits_of(total as f64)));
    let buffer = Buffer::new(element, totals.len(), Fill::ZEROS).expecting(expected);

    let space = if is_local { "local" } else { "global" };
    let new = format!("as_{bits}({})", operation.replace("OLD", &format!("as_{view}(old)")));
    let (attribute, body) = (setting.attribute(), swap_loop(rng, space, bits, &new));
    let operands: Vec<String> = (1..=lanes).map(|first| format!("{first} + (g & {spread})")).collect();
    let target = if is_local { "shared@" } else { "sums@" };
    let mut part = Part {
        functions: format!("{attribute}void update@(volatile {space} {bits} *p, {view} a) {{\n  {body}\n}}\n"),
        parameters: vec![(format!("global {bits} *sums@"), buffer)],
        first: format!("  {guard}update@({target} + g % {cells}, ({view})({}));\n", operands.join(", ")),
        is_for_each_group: is_local,
        ..Part::default()
    };
    if is_local {
        let each = format!("if (l == 0) for (int j = 0; j < {cells}; j++)");
        part.setup = format!("  local {bits} shared@[{cells}];\n  {each} shared@[j] = 0;\n");
        part.second = format!("  {BARRIER}\n  {each} sums@[group * {cells} + j] = shared@[j];\n");
    }
    part
}
