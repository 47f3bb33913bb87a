//! Makes a kernel whose indices and pointers go anywhere, in every address space and by every kind of access.
//!
//! Nothing is known of what it computes, but for its witnesses: a private array, a local array and a buffer that it
//! uses properly, and that no stray access may change.

use davit_tests::case::{Argument, Buffer, Case, Element, Fill, Image, Tolerance};
use davit_tests::sys::{CL_MEM_OBJECT_IMAGE2D, CL_RGBA, CL_UNSIGNED_INT8};
use fastrand::Rng;

use crate::features::{Feature, Wishes};
use crate::launch;
use crate::marked::{self, Class};
use crate::specimen::{Oracle, Pass, Specimen, Trial};

/// Each choice is a template, in which `<i>` is an index, `<c>` a condition, `<p>` a pointer to `<T>` in the space
/// `<S>`, `<v>` a value, and `<b>` a block. The choices that need no further depth come first.
type Choices = &'static [&'static str];

#[rustfmt::skip]
const INDICES: Choices = &[
    "g", "g", "l", "i", "(int)g", "(uint)g", "n", "<edge>", "<small>", "<small>", "get_global_id(1)",
    "(<i> + <i>)", "(<i> + <small>)", "(<i> - <i>)", "(<i> * <small>)", "(<i> * <i>)", "(<i> + <edge>)", "(- <i>)",
    "(<i> << <small>)", "(<i> >> <small>)", "(<i> % <small>)", "(<i> / <i>)", "(<i> & <small>)", "(<i> ^ <small>)",
    "(<integer>)<i>", "(<integer>)<i>", "(<c> ? <i> : <i>)", "min((int)<i>, (int)<small>)", "max((long)<i>, 0L)",
    "clamp((int)<i>, 0, n)", "((global <integer> *)g0)[<i>]", "(int)(<i> * 1e9f)", "(long)sum",
];
const FLAT_INDICES: usize = 11;
#[rustfmt::skip]
const EDGES: Choices = &[
    "INT_MAX", "(INT_MAX - 9)", "INT_MIN", "(INT_MIN + 5)", "UINT_MAX", "(UINT_MAX - 20)", "LONG_MAX", "LONG_MIN",
    "(1L << 32)", "(1L << 30)", "(1 << 29)", "(1L << 61)", "(1L << 62)", "((1L << 62) + 1)", "(1 << 20)", "4096",
    "(-1)", "(-8)", "(-1025)",
];
const CONDITIONS: Choices =
    &["(l & 1)", "(g < n)", "(n > 3)", "(<i> < <i>)", "(<i> < <small>)", "(<i> != <i>)", "(<i> >= 0 && <i> < <small>)"];
#[rustfmt::skip]
const POINTERS: Choices = &[
    "(<S> <T> *)<object>", "(<S> <T> *)<object>", "(<S> <T> *)<S>_pointer", "(<p> + <i>)", "(<p> - <i>)",
    "(<c> ? <p> : <p>)", "(<S> <T> *)((<S> char *)<p> + <i>)",
];
/// Pointers whose origin the compiler loses, so that they may reach anything that the launch has.
#[rustfmt::skip]
const LAUNDERED: Choices = &[
    "(<S> <T> *)((ulong)<p> + <i>)", "(<S> <T> *)<S>_table[<i> & 1]", "(<S> <T> *)<S>_table[<i>]",
    "(<S> <T> *)<S>_step((<S> char *)<p>, <i>)", "(<S> <T> *)((ulong)<p> ^ <small>)", "(<S> <T> *)(ulong)<i>",
    "(<c> ? <p> : 0)",
];
#[rustfmt::skip]
const READS: Choices = &[
    "sum += <p>[<i>];", "sum += <p>[<i>];", "((global <T> *)g1)[g] = <p>[<i>];", "sum += vload<N>(<i>, <p>).s1;",
    "sum += ((<S> <T><N> *)<p>)[<i>].s0;", "sum += vload_half<N>(<i>, (<S> half *)<p>).s0;",
    "sum += ((volatile <S> <T> *)<p>)[<i>];", "box = ((<S> Box *)<p>)[<i>];", "sum += <S>_get((<S> char *)<p>, <i>);",
    "<S>_pointer = (<S> char *)<p>;", "<S>_table[<i>] = (<S> char *)<p>;", "if (l == 1) printf(\"%.9s\", <p>);",
];
#[rustfmt::skip]
const WRITES: Choices = &[
    "<p>[<i>] = <v>;", "<p>[<i>] = <v>;", "<p>[<i>] += <v>;", "vstore<N>((<T><N>)<v>, <i>, <p>);",
    "((<S> <T><N> *)<p>)[<i>] = (<T><N>)<v>;", "vstore_half<N>((float<N>)1, <i>, (<S> half *)<p>);",
    "((<S> Box *)<p>)[<i>] = box;", "<S>_put((<S> char *)<p>, <i>);", "sum += sincos(1.0f, (<S> float *)<p> + <i>);",
    "((<S> <T>4 *)<p>)[<i>].yw = <v>;",
];
#[rustfmt::skip]
const ATOMICS: Choices = &[
    "atomic_add((<S> int *)<p> + <i>, 1);", "sum += atom_xchg((<S> long *)<p> + <i>, 1);",
    "sum += atomic_cmpxchg((<S> uint *)<p> + <i>, 0, 1);",
];
#[rustfmt::skip]
const OTHERS: Choices = &[
    "i = <i>;", "sum += lanes[<i>];", "lanes[<i>] = 1;", "sum += shuffle(lanes, (uint4)(<i>)).y;",
    "sum += read_imageui(source, (int2)(<i>, <i>)).x;", "write_imageui(target, (int2)(<i>, <i>), 1);",
    "sum += read_imageui(source, <sampler>, (float2)(<i>, <i> / 0.0f)).x;", "prefetch(g0 + <i>, <i>);",
    "sum += read_imageui(source, <sampler>, (float2)(<i>, <i>) / 7).x;",
    "async_work_group_copy((local <T> *)l0 + <i>, (global <T> *)g0 + <i>, <small>, 0);",
    "async_work_group_strided_copy((global <T> *)g1 + <i>, (local <T> *)l1 + <i>, <small>, <i>, 0);",
];
#[rustfmt::skip]
const CONTROL: Choices = &[
    "if (<c>) <b>", "if (<c>) <b> else <b>", "if (<c>) <b>", "for (int j = 0; j < (<i> & 7); j++, i += <i>) <b>",
    "for (int j = 0; j < <small>; j++) { i = j; <b> }", "for (int j = <small>; j > -3; j -= 5) { i = j; <b> }",
    "for (uint first = <i>, j = first; j != first + 4; j++) { uint i = j; <b> }", "if (<c> && <c>) return;",
];
#[rustfmt::skip]
const SAMPLERS: Choices = &[
    "CLK_ADDRESS_NONE", "CLK_ADDRESS_CLAMP", "CLK_ADDRESS_CLAMP_TO_EDGE",
    "CLK_ADDRESS_REPEAT | CLK_NORMALIZED_COORDS_TRUE", "CLK_ADDRESS_MIRRORED_REPEAT | CLK_NORMALIZED_COORDS_TRUE",
];
/// Each address space with its objects. Those that can be written come first, and of those, the ones with atomics.
const SPACES: [(&str, Choices); 4] = [
    ("global", &["g0", "g1", "g1", "variable"]),
    ("local", &["l0", "l1"]),
    ("private", &["p0", "p1", "&box", "given.a", "&lanes"]),
    ("constant", &["c0", "table", "\"text\""]),
];
const TYPES: Choices = &["char", "short", "int", "int", "float", "long"];
const BOX_BYTES: usize = 20;
const CHANCES: &[(Feature, f32)] = &[(Feature::Large, 25.0), (Feature::Offsets, 16.0), (Feature::Ragged, 14.0)];

const PROGRAM: &str = "typedef struct { int a[5]; } Box;
constant int table[5] = {1, 2, 3};
global int variable[3];
#define HELPERS(S) __attribute__((noinline)) S char *S##_step(S char *p, long i) { return p + i; } \\
    __attribute__((noinline)) int S##_get(S char *p, int i) { return p[i]; }
#define PUT(S) __attribute__((noinline)) void S##_put(S char *p, int i) { ((S int *)p)[i] = 1; }
HELPERS(global) HELPERS(local) HELPERS(private) HELPERS(constant) PUT(global) PUT(local) PUT(private)
#define POINTERS(S, object) S char *S##_pointer = (S char *)object, *S##_table[2] = {S##_pointer, S##_pointer + 1};
kernel void k(global int *witness, global char *g0, global char *g1, constant char *c0, read_only image2d_t source,
              write_only image2d_t target, local char *l0, Box given, int n) {
  size_t g = get_global_linear_id(), l = get_local_linear_id();
  local int l1[<length>];
  <local witness>
  int p0[<length>] = {1}, own[2] = {7, 7}, i = l;
  char p1[<length>] = {2};
  Box box = given;
  int4 lanes = 0;
  ulong sum = 0;
  POINTERS(global, g1) POINTERS(local, l0) POINTERS(private, p0) POINTERS(constant, c0)
  own[n & 1] = 7;
  witness[g] = 7;
<body>
  g1[g] = sum + p0[i] + p1[i] + box.a[i] + lanes.x;
  witness[g] = own[l & 1] <shared>;
}";

struct Generator {
    rng: Rng,
    space: usize,
    element: &'static str,
    width: &'static str,
    launders: bool,
    has_barriers: bool,
}

/// A case whose source is marked.
struct Wild(Case);

pub fn generate(seed: u64, wishes: Wishes) -> Box<dyn Specimen> {
    let mut rng = Rng::with_seed(seed);
    let features = wishes.draw(&mut rng, CHANCES);
    let launch = launch::choose(&mut rng, features);
    let (launders, has_barriers) = (rng.u8(..3) == 0, rng.u8(..3) == 0);
    let mut bytes =
        |count: usize| (0..count).map(|_| [0, 0, 1, 255, rng.u8(..64)][rng.usize(..5)]).collect::<Vec<u8>>();
    let sizes = [1, 3, 8, 60, 64, 250, 1000, 4096];
    let size = |index: u64| sizes[Rng::with_seed(seed ^ index << 60).usize(..sizes.len())];
    let buffer = |size: usize| Buffer::new(Element::Char, size, Fill::Bytes(bytes(size)));
    let mut buffers = [4 * launch.items(), size(1), size(2), size(3), 60, 60].map(buffer).to_vec();
    let image = Image {
        kind: CL_MEM_OBJECT_IMAGE2D,
        order: CL_RGBA,
        channel_type: CL_UNSIGNED_INT8,
        size: [5, 3, 1],
        mip_levels: 1,
    };
    buffers[4..].iter_mut().for_each(|buffer| buffer.image = Some(image));
    if !launders {
        buffers[0] = buffers[0].clone().expecting(7i32.to_le_bytes().repeat(launch.items()));
    }
    let mut arguments: Vec<_> = (0..buffers.len()).map(Argument::Buffer).collect();
    arguments.extend([Argument::Local(size(4)), Argument::Value(bytes(BOX_BYTES))]);
    arguments.push(Argument::Value(rng.i32(..).rem_euclid(300).to_le_bytes().into()));

    let mut generator = Generator { rng, space: 0, element: "int", width: "2", launders, has_barriers };
    let (source, options) = (generator.expand(PROGRAM, 4), "-cl-std=CL3.0 -w".into());
    Box::new(Wild(Case {
        source,
        options,
        launch,
        arguments,
        buffers,
        tolerance: Tolerance::Failure,
        ..Case::default()
    }))
}

impl Specimen for Wild {
    fn trial(&self) -> Option<Trial> {
        let case = Case { source: marked::unmarked(&self.0.source), ..self.0.clone() };
        Some(Trial { case, oracle: Oracle::Harmless })
    }

    fn simpler(&self, pass: Pass, index: usize) -> Option<Box<dyn Specimen>> {
        let source = marked::simpler(&self.0.source, pass, index)?;
        Some(Box::new(Self(Case { source, ..self.0.clone() })))
    }
}

impl Generator {
    fn pick(&mut self, choices: &[&'static str]) -> &'static str {
        choices[self.rng.usize(..choices.len())]
    }

    /// One of the choices, expanded; with no depth left, one of the first `flat`.
    fn choose(&mut self, choices: Choices, flat: usize, depth: u32) -> String {
        let choice = self.pick(if depth == 0 { &choices[..flat] } else { choices });
        self.expand(choice, depth.saturating_sub(1))
    }

    fn expand(&mut self, template: &str, depth: u32) -> String {
        let (mut text, mut rest) = (String::new(), template);
        while let Some((before, after)) = rest.split_once('<') {
            text += before;
            let hole = after.split_once('>').and_then(|(name, after)| Some((self.fill(name, depth)?, after)));
            let (filling, after) = hole.unwrap_or(("<".into(), after));
            text += &filling;
            rest = after;
        }
        text + rest
    }

    /// Nothing, if the `<` was an operator.
    fn fill(&mut self, name: &str, depth: u32) -> Option<String> {
        Some(match name {
            "i" => marked::mark(Class::Index, &self.choose(INDICES, FLAT_INDICES, depth.min(2))),
            "c" => self.choose(CONDITIONS, 3, depth.min(2)),
            "p" if self.launders && depth > 0 && self.rng.u8(..3) == 0 => {
                // A null pointer ends the launch, so most kernels have none.
                let count = if self.rng.u8(..6) == 0 { LAUNDERED.len() } else { 5 };
                format!("({})", self.choose(&LAUNDERED[..count], 0, depth.min(2)))
            }
            "p" => format!("({})", self.choose(POINTERS, 3, depth.min(2))),
            "v" => format!("(({1})({0} & 63))", self.pick(&["sum", "l", "1"]), self.element),
            "b" => format!("{{\n{}  }}", self.statements(2, depth)),
            "body" => self.statements(6, depth),
            "S" => SPACES[self.space].0.into(),
            "object" => self.pick(SPACES[self.space].1).into(),
            "T" => self.element.into(),
            "N" => self.width.into(),
            "edge" => self.pick(EDGES).into(),
            "small" => self.pick(&["0", "1", "2", "3", "4", "7", "8", "15", "16", "31", "33", "63"]).into(),
            "length" => self.pick(&["1", "2", "7", "16", "64"]).into(),
            "integer" => self.pick(&["char", "uchar", "short", "int", "int", "uint", "uint", "long", "ulong"]).into(),
            "sampler" => self.pick(SAMPLERS).into(),
            "local witness" if self.has_barriers => "local int shared[256]; shared[l] = 7; barrier(3);".into(),
            "shared" if self.has_barriers => "* shared[0] / shared[l]".into(),
            "local witness" | "shared" => String::new(),
            _ => return None,
        })
    }

    fn statements(&mut self, most: usize, depth: u32) -> String {
        let count = self.rng.usize(1..=most);
        let statement = |_| {
            (self.element, self.width) = (self.pick(TYPES), self.pick(&["2", "3", "4", "8", "16"]));
            let (choices, spaces) = match self.rng.u8(..20) {
                0 if self.has_barriers => return "  barrier(3);\n".to_owned(),
                ..5 if depth > 1 => (CONTROL, 4),
                ..9 => (READS, 4),
                9..16 => (WRITES, 3),
                16 => (ATOMICS, 2),
                _ => (OTHERS, 4),
            };
            self.space = self.rng.usize(..spaces);
            marked::mark(Class::Statement, &format!("  {}\n", self.choose(choices, 0, depth)))
        };
        (0..count).map(statement).collect()
    }
}
