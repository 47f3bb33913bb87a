//! A few work-items of a group, in different sub-groups and in any order, pass a baton round and wait for its return.
//! Each adds to a plain word while it has the baton, and keeps what it saw there in a private array.

use davit_tests::case::{Buffer, Element, Fill};
use fastrand::Rng;

use super::{Part, Setting};
use crate::dice::Dice;
use crate::features::Feature;

const SUB_GROUP: usize = 8;
/// Only so many groups take part, since a wait takes long.
const GROUPS: usize = 3;

/// How `turn` is waited for at `baton`, and how it is passed on.
const BATONS: &[(&str, &str)] = &[
    ("while (atomic_load(ATOM) != turn) {}", "atomic_store(ATOM, turn + 1);"),
    (
        "while (atomic_load_explicit(ATOM, memory_order_acquire, memory_scope_work_group) != turn) {}",
        "atomic_fetch_add_explicit(ATOM, 1, memory_order_release, memory_scope_work_group);",
    ),
    ("while (atomic_cmpxchg(baton, turn, turn) != turn) {} FENCE", "FENCE atomic_inc(baton);"),
    (
        "for (long i = 0; i < 1L << 40; i++) if (atomic_or(baton, 0) == turn) break;\n  FENCE",
        "FENCE atomic_inc(baton);",
    ),
    ("while (*(volatile SPACE int *)baton != turn) {} FENCE", "FENCE *(volatile SPACE int *)baton = turn + 1;"),
    ("do { FENCE } while (*baton != turn); FENCE", "FENCE *baton = turn + 1; FENCE"),
];

pub fn part(rng: &mut Rng, setting: &Setting) -> Part {
    let size = |group: usize| setting.items.iter().filter(|item| item.group == group).count();
    let mut runners: Vec<usize> = (0..size(0)).step_by(SUB_GROUP).collect();
    rng.shuffle(&mut runners);
    runners.truncate(rng.usize(2..5));
    runners.iter_mut().for_each(|first| *first = rng.usize(*first..size(0).min(*first + SUB_GROUP)));
    let (count, laps, last) = (runners.len(), rng.usize(1..4), runners.iter().fold(0, |last, &it| it.max(last)));
    let groups: Vec<usize> = (0..setting.groups).filter(|&group| size(group) > last).take(GROUPS).collect();

    let mut results = vec![0; setting.items.len()];
    for item in setting.items.iter().filter(|item| groups.contains(&item.group)) {
        let Some(place) = runners.iter().position(|&runner| runner == item.local) else { continue };
        let seen = |lap: usize| (0..lap * count + place).map(|turn| runners[turn % count] + 1).sum::<usize>();
        results[item.global] = (0..laps).fold(0, |all, lap| all * 31 + seen(lap) + item.global) as u32;
    }

    let (space, (wait, pass)) = (rng.pick(&["local", "global"]), rng.pick(BATONS));
    let spell = |text: &str| {
        let text = text.replace("ATOM", "(volatile SPACE atomic_int *)baton").replace("SPACE", space);
        text.replace("FENCE", "mem_fence(CLK_LOCAL_MEM_FENCE | CLK_GLOBAL_MEM_FENCE);")
    };
    let places: String = runners.iter().enumerate().map(|(place, it)| format!("l == {it} ? {place} : ")).collect();
    let takes_part: String = groups.iter().map(|group| format!("group == {group} || ")).collect();
    let (words, setup) = match space {
        "local" => ("words@", "  local int words@[2];\n  if (l == 0) words@[0] = words@[1] = 0;\n"),
        _ => ("shared@ + 2 * group", ""),
    };
    // With a lock for each work-item, lockstep would hang.
    let in_lockstep = !setting.features.has(Feature::Locks) && rng.bool();
    let meet = if in_lockstep { "sub_group_barrier(CLK_LOCAL_MEM_FENCE);" } else { "" };
    let zeros = |count: usize| Buffer::new(Element::Int, count, Fill::ZEROS);
    Part {
        functions: format!(
            "{}void await@({space} int *baton, int turn) {{\n  {}\n}}\n",
            setting.attribute(),
            spell(wait)
        ),
        parameters: vec![
            ("global int *shared@".into(), zeros(2 * setting.groups)),
            (
                "global uint *sums@".into(),
                zeros(results.len()).expecting(results.iter().flat_map(|it| it.to_le_bytes()).collect()),
            ),
        ],
        setup: setup.into(),
        first: format!(
            "  int place@ = !({takes_part}0) ? -1 : {places}-1, seen@[4];\n  \
             for (int lap = 0; lap < {laps} * one; lap++) {{\n    \
             if (place@ >= 0) {{\n      \
             {space} int *baton = {words};\n      \
             int turn = lap * {count} + place@;\n      \
             await@(baton, turn);\n      \
             seen@[lap] = baton[1] + g;\n      \
             baton[1] += l + 1;\n      \
             {}\n    }}\n    {meet}\n  }}\n",
            spell(pass)
        ),
        second: format!(
            "  for (int lap = 0; lap < {laps} && place@ >= 0; lap++) sums@[g] = sums@[g] * 31 + seen@[lap];\n"
        ),
        is_for_each_group: true,
    }
}
