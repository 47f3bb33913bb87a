//! Each work-item writes a field of its record and then raises a flag. Whoever sees a neighbour's flag raised must
//! see its field too. Accesses to nearby fields come before and after, so that there is something to join.

use davit_tests::case::{Buffer, Element, Fill};
use fastrand::Rng;

use super::{Part, Setting};
use crate::dice::Dice;
use crate::features::Feature;

/// How `MINE` is raised, and how `THEIRS` is read into `seen@`.
const SIGNALS: &[(&str, &str)] = &[
    ("atomic_store((global atomic_int *)MINE, 1);", "seen@ = atomic_load((global atomic_int *)THEIRS);"),
    (
        "atomic_store_explicit((global atomic_int *)MINE, 1, memory_order_release);",
        "seen@ = atomic_load_explicit((global atomic_int *)THEIRS, memory_order_acquire);",
    ),
    ("FENCE atomic_xchg(MINE, 1);", "seen@ = atomic_or(THEIRS, 0); FENCE"),
    ("FENCE *(volatile global int *)MINE = 1;", "seen@ = *(volatile global int *)THEIRS; FENCE"),
    ("FENCE *MINE = 1;", "seen@ = *THEIRS; FENCE"),
];
const FENCES: &[&str] = &[
    "mem_fence(CLK_GLOBAL_MEM_FENCE);",
    "atomic_work_item_fence(CLK_GLOBAL_MEM_FENCE, memory_order_acq_rel, memory_scope_device);",
    "atomic_work_item_fence(CLK_GLOBAL_MEM_FENCE, memory_order_seq_cst, memory_scope_device);",
];

pub fn part(rng: &mut Rng, setting: &Setting) -> Part {
    let (items, fields) = (setting.items.len(), rng.pick(&[2, 2, 3, 4]));
    let (message, neighbour) = (rng.i32(0..fields), rng.pick(&[1, -1]));
    let cell = |record: i32, field: i32| format!("mail@[(g + 1) * {fields} + {}]", record * fields + field);
    let bystander = |rng: &mut Rng| {
        let field = (message + rng.i32(1..fields)) % fields;
        match rng.u8(..5) {
            0 => String::new(),
            1 | 2 => format!("{} = 0;", cell(0, field)),
            _ => format!("zero@ |= {};", cell(rng.pick(&[0, 0, neighbour]), field)),
        }
    };
    let ((raise, look), fence) = (rng.pick(SIGNALS), rng.pick(FENCES));
    let statements = [
        "int zero@ = 0, seen@;".into(),
        bystander(rng),
        format!("{} = g + 5;", cell(0, message)),
        if rng.one_in(3) { bystander(rng) } else { String::new() },
        raise.replace("MINE", "(flags@ + g + 1)"),
        if rng.one_in(3) { bystander(rng) } else { String::new() },
        look.replace("THEIRS", &format!("(flags@ + g + 1 + {neighbour})")),
        format!("int got@ = {};", cell(neighbour, message)),
        bystander(rng),
    ];
    let between = if setting.features.has(Feature::OneLine) { " " } else { "\n  " };
    let zeros = |count: usize| Buffer::new(Element::Int, count, Fill::ZEROS);
    Part {
        parameters: vec![
            ("global int *lost@".into(), zeros(items).expecting(vec![0; 4 * items])),
            ("global int *mail@".into(), zeros((items + 2) * fields as usize)),
            ("global int *flags@".into(), zeros(items + 2)),
        ],
        first: format!("  {}\n", statements.join(between).replace("FENCE", fence)),
        second: format!("  lost@[g] = zero@ | (seen@ && got@ != g + 5 + {neighbour});\n"),
        ..Part::default()
    }
}
