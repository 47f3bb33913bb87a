//! Kernels whose work-items race, through atomics, to a result that no order changes. The generator works it out.
//!
//! A kernel has a few parts, each with buffers of its own. Each part has two halves, and a barrier may come between
//! the first halves and the second.

mod messages;
mod relays;
mod tickets;
mod updates;

use davit_tests::case::{Argument, Buffer, Case, Launch};
use fastrand::Rng;

use crate::dice::Dice;
use crate::features::{Feature, Features, Wishes};
use crate::launch::{self, GROUP_ID, Item};
use crate::specimen::{Oracle, Pass, Specimen, Trial};

const CHANCES: &[(Feature, f32)] = &[
    (Feature::Large, 30.0),
    (Feature::Ragged, 12.0),
    (Feature::Offsets, 10.0),
    (Feature::Barriers, 45.0),
    (Feature::Locks, 45.0),
    (Feature::Branches, 35.0),
    (Feature::Calls, 15.0),
    (Feature::Halves, 25.0),
    (Feature::OneLine, 70.0),
    // A message is read whether or not it has been sent, and sub-groups wait for each other.
    (Feature::Undefined, 100.0),
];

const BARRIER: &str = "barrier(CLK_LOCAL_MEM_FENCE | CLK_GLOBAL_MEM_FENCE);";

/// In all its text, `@` stands for the part's number.
#[derive(Default)]
struct Part {
    functions: String,
    parameters: Vec<(String, Buffer)>,
    /// Declares and clears local memory. A barrier follows.
    setup: String,
    first: String,
    second: String,
    /// It names `l` or `group`.
    is_for_each_group: bool,
}

/// What a part is made for.
struct Setting<'a> {
    features: Features,
    items: &'a [Item],
    groups: usize,
}

/// A test of the global id `g`, in both languages.
type Test = (&'static str, fn(usize) -> bool);

impl Setting<'_> {
    /// The start of a statement that only some work-items run, and which.
    fn guard(&self, rng: &mut Rng) -> Test {
        const TESTS: &[Test] =
            &[("if (g % 3) ", |g| g % 3 != 0), ("if (g < 50) ", |g| g < 50), ("if (g & 32) ", |g| g & 32 != 0)];
        if self.features.has(Feature::Branches) && !rng.one_in(3) { rng.pick(TESTS) } else { ("", |_| true) }
    }

    fn attribute(&self) -> &'static str {
        if self.features.has(Feature::Calls) { "__attribute__((noinline)) " } else { "" }
    }
}

#[derive(Clone)]
struct Atomics {
    launch: Launch,
    features: Features,
    /// The seed of each part.
    parts: Vec<u64>,
}

pub fn generate(seed: u64, wishes: Wishes) -> Box<dyn Specimen> {
    let mut rng = Rng::with_seed(seed);
    let features = wishes.draw(&mut rng, CHANCES).without(&[Feature::NullLocal]);
    let launch = launch::choose(&mut rng, features);
    let parts = (0..rng.pick(&[1, 1, 1, 2, 2, 3])).map(|_| rng.u64(..)).collect();
    Box::new(Atomics { launch, features, parts })
}

fn part(seed: u64, setting: &Setting) -> Part {
    let rng = &mut Rng::with_seed(seed);
    match rng.u8(..8) {
        0 | 1 if setting.features.has(Feature::Undefined) => messages::part(rng, setting),
        2 if setting.features.has(Feature::Undefined) => relays::part(rng, setting),
        0..=5 => updates::part(rng, setting),
        _ => tickets::part(rng, setting),
    }
}

impl Specimen for Atomics {
    fn trial(&self) -> Option<Trial> {
        let groups = launch::groups(&self.launch);
        let setting = Setting { features: self.features, items: &groups.concat(), groups: groups.len() };
        let parts: Vec<Part> = self.parts.iter().map(|&seed| part(seed, &setting)).collect();
        let gather = |text: fn(&Part) -> String| -> String {
            parts.iter().enumerate().map(|(number, part)| text(part).replace('@', &number.to_string())).collect()
        };
        let barrier_if = |is_due: bool| if is_due { format!("  {BARRIER}\n") } else { String::new() };
        let parameters =
            gather(|part| part.parameters.iter().map(|(declarator, _)| format!("{declarator}, ")).collect());
        // A kernel that never asks about its group is run in another way.
        let group_ids = format!(", l = get_local_linear_id(), group = {GROUP_ID}");
        let group_ids = if parts.iter().any(|part| part.is_for_each_group) { &group_ids } else { "" };
        let source = [
            if self.features.has(Feature::Halves) { "#pragma OPENCL EXTENSION cl_khr_fp16 : enable\n" } else { "" }
                .into(),
            gather(|part| part.functions.clone()),
            format!("kernel void k({parameters}int one) {{\n"),
            format!("  int g = get_global_linear_id(){group_ids};\n"),
            gather(|part| part.setup.clone()),
            barrier_if(parts.iter().any(|part| !part.setup.is_empty())),
            gather(|part| part.first.clone()),
            barrier_if(self.features.has(Feature::Barriers)),
            gather(|part| part.second.clone()),
            "}\n".into(),
        ];
        let source = source.concat();
        let buffers: Vec<Buffer> = parts.into_iter().flat_map(|part| part.parameters).map(|it| it.1).collect();
        let arguments =
            (0..buffers.len()).map(Argument::Buffer).chain([Argument::Value(1i32.to_le_bytes().into())]).collect();
        let (options, launch) = ("-cl-std=CL3.0".into(), self.launch.clone());
        Some(Trial {
            case: Case { source, options, launch, arguments, buffers, ..Case::default() },
            oracle: Oracle::Generator,
        })
    }

    fn simpler(&self, _: Pass, index: usize) -> Option<Box<dyn Specimen>> {
        let without = |at: usize| Self { parts: [&self.parts[..at], &self.parts[at + 1..]].concat(), ..self.clone() };
        let parts = (0..self.parts.len()).map(without);
        let launches = launch::smaller(&self.launch).into_iter().map(|launch| Self { launch, ..self.clone() });
        let features = [Feature::Barriers, Feature::Calls].into_iter().filter(|&it| self.features.has(it));
        let features = features.map(|it| Self { features: self.features.without(&[it]), ..self.clone() });
        Some(Box::new(parts.chain(launches).chain(features).nth(index)?))
    }
}
