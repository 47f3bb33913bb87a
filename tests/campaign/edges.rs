//! Accesses at the ends of a buffer whose size is no multiple of theirs. The bytes that are in range must be read and
//! written, and the others read as zero.

use davit_tests::case::{Argument, Buffer, Case, Element, Fill, Launch, Tolerance};
use fastrand::Rng;

use crate::dice::Dice;
use crate::features::{Feature, Features, Wishes};
use crate::launch;
use crate::specimen::{Oracle, Pass, Specimen, Trial};

const CHANCES: &[(Feature, f32)] = &[
    (Feature::Straddles, 90.0),
    (Feature::Large, 40.0),
    (Feature::Ragged, 10.0),
    (Feature::NullLocal, 20.0),
    (Feature::Vectors, 35.0),
    (Feature::Branches, 35.0),
    (Feature::Loops, 20.0),
    (Feature::Atomics, 20.0),
    (Feature::Pointers, 20.0),
    (Feature::Calls, 10.0),
    (Feature::Volatile, 10.0),
    (Feature::OneLine, 50.0),
];

#[derive(Clone, Copy, PartialEq, Eq)]
enum Kind {
    Load,
    Store,
    /// An atomic that flips bits, and whose result is kept.
    Flip,
}

/// Which of the places, that each take the same bytes, belongs to the work-item `g` of so many: in both languages.
type Order = (&'static str, fn(i64, i64) -> i64);

const ORDERS: &[Order] = &[
    ("g", |g, _| g),
    ("g", |g, _| g),
    ("(ITEMS - 1 - g)", |g, items| items - 1 - g),
    ("(g ^ 5)", |g, _| g ^ 5),
    ("(2 * g)", |g, _| 2 * g),
    ("(g - 2)", |g, _| g - 2),
];

#[derive(Clone)]
struct Edges {
    launch: Launch,
    features: Features,
    kind: Kind,
    element: Element,
    lanes: usize,
    order: Order,
    /// How many accesses each work-item makes, side by side.
    accesses: usize,
    /// How far the first place is from the buffer's start.
    shift: i64,
    /// The buffer's size, and whether it is lent.
    bytes: usize,
    is_lent: bool,
}

pub fn generate(seed: u64, wishes: Wishes) -> Box<dyn Specimen> {
    let mut rng = Rng::with_seed(seed);
    let features = wishes.draw(&mut rng, CHANCES);
    let launch = launch::choose(&mut rng, features);
    let kind = if features.has(Feature::Atomics) { Kind::Flip } else { rng.pick(&[Kind::Load, Kind::Store]) };
    let element = rng.pick(&Element::ALL[if kind == Kind::Flip { 2..4 } else { 1..4 }]);
    let lanes = if kind != Kind::Flip && features.has(Feature::Vectors) { rng.pick(&[2, 3, 4, 8]) } else { 1 };
    let (order, accesses, size) = (rng.pick(ORDERS), rng.pick(&[1, 1, 2, 3, 4]), element.bytes());
    let elements = launch.items() * accesses * lanes;
    let whole = if rng.bool() { elements.saturating_sub(rng.usize(1..4)) } else { rng.usize(..elements) };
    let (mut bytes, mut shift) = (whole.max(1) * size, 0);
    if features.has(Feature::Straddles) {
        bytes = whole * size + rng.usize(1..size);
        // An atomic must be aligned.
        shift = if kind != Kind::Flip && rng.one_in(4) { -rng.i64(1..size as i64) } else { 0 };
    }
    Box::new(Edges { launch, features, kind, element, lanes, order, accesses, shift, bytes, is_lent: !rng.one_in(4) })
}

impl Edges {
    fn source(&self) -> String {
        let (scalar, lanes, accesses) = (format!("u{}", self.element.name()), self.lanes, self.accesses);
        let has = |feature: Feature, text: &'static str| if self.features.has(feature) { text } else { "" };
        let access = |number: &str| {
            let (at, own) = (format!("{} * {accesses} + {number}", self.order.0), format!("g * {accesses} + {number}"));
            let ((from, there), (to, here)) = match self.kind {
                Kind::Flip => return format!("mine[{own}] = atom_xor(&p[{at}], mine[{own}]);"),
                Kind::Load => (("p", at), ("mine", own)),
                Kind::Store => (("mine", own), ("p", at)),
            };
            match lanes {
                1 => format!("{to}[{here}] = {from}[{there}];"),
                _ => format!("vstore{lanes}(vload{lanes}({there}, {from}), {here}, {to});"),
            }
        };
        let between = if self.features.has(Feature::OneLine) { " " } else { "\n  " };
        let statements = match self.features.has(Feature::Loops) {
            true => format!("for (int j = 0; j < {accesses} * one; j++) {}", access("j")),
            false => (0..accesses).map(|number| access(&number.to_string())).collect::<Vec<_>>().join(between),
        };
        let volatile = if lanes == 1 { has(Feature::Volatile, "volatile ") } else { "" };
        let start = if self.features.has(Feature::Pointers) { "(one ? edge : (global char *)mine)" } else { "edge" };
        format!(
            "#define ITEMS {}
{}void move({volatile}global {scalar} *p, global {scalar} *mine, int g, int one) {{
  {statements}
}}
kernel void k(global char *edge, global {scalar} *mine, int one) {{
  int g = get_global_linear_id();
  {}move((global {scalar} *)({start} + {}), mine, g, one);
}}
",
            self.launch.items(),
            has(Feature::Calls, "__attribute__((noinline)) "),
            has(Feature::Branches, "if (g % 5 != 1) "),
            self.shift,
        )
    }

    /// Changes the buffers as the kernel does, byte by byte.
    fn model(&self, edge: &mut [u8], mine: &mut [u8]) {
        let (items, size) = (self.launch.items(), self.accesses * self.lanes * self.element.bytes());
        let active =
            mine.chunks_mut(size).enumerate().filter(|(g, _)| !self.features.has(Feature::Branches) || g % 5 != 1);
        for (g, own) in active {
            let start = self.order.1(g as i64, items as i64) * size as i64 + self.shift;
            for (at, own) in (start..).zip(own) {
                match (self.kind, usize::try_from(at).ok().and_then(|at| edge.get_mut(at))) {
                    (Kind::Load, Some(byte)) => *own = *byte,
                    (Kind::Store, Some(byte)) => *byte = *own,
                    (Kind::Flip, Some(byte)) => (*own, *byte) = (*byte, *byte ^ *own),
                    (Kind::Load | Kind::Flip, None) => *own = 0,
                    (Kind::Store, None) => {}
                }
            }
        }
    }
}

impl Specimen for Edges {
    fn trial(&self) -> Option<Trial> {
        let edge = Buffer { is_lent: self.is_lent, ..Buffer::new(Element::Char, self.bytes, Fill::Mixed(1)) };
        let mine = Buffer::new(self.element, self.launch.items() * self.accesses * self.lanes, Fill::Mixed(2));
        let [mut edge_bytes, mut my_bytes] = [&edge, &mine].map(|it| it.fill.bytes(it.element, it.bytes));
        self.model(&mut edge_bytes, &mut my_bytes);
        let case = Case {
            source: self.source(),
            options: "-cl-std=CL3.0".into(),
            launch: self.launch.clone(),
            buffers: vec![edge.expecting(edge_bytes), mine.expecting(my_bytes)],
            arguments: vec![Argument::Buffer(0), Argument::Buffer(1), Argument::Value(1i32.to_le_bytes().into())],
            tolerance: if self.kind == Kind::Load { Tolerance::Nothing } else { Tolerance::Reports },
            ..Case::default()
        };
        Some(Trial { case, oracle: Oracle::Generator })
    }

    fn simpler(&self, _: Pass, index: usize) -> Option<Box<dyn Specimen>> {
        use Feature::*;
        let features = [Branches, Loops, Pointers, Calls, Volatile].into_iter().filter(|&it| self.features.has(it));
        let features = features.map(|it| Self { features: self.features.without(&[it]), ..self.clone() });
        let launches = launch::smaller(&self.launch).into_iter().map(|launch| Self { launch, ..self.clone() });
        Some(Box::new(features.chain(launches).nth(index)?))
    }
}
