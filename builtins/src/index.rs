//! The tables that the build script makes of `lib/*.cl`, and the look-ups in them.
//!
//! They hold numbers and no pointers, so loading the driver touches none of their pages.

use crate::native::NATIVES;
use crate::template::Loops;
use crate::{Accesses, Body, Elem, Image, Overload, Spaces, Ty};

// NAMES:   each name, in order, with its range of ROWS.
// ROWS:    an overload's result in TYPES, its parameters in LISTS, its entry in RECIPES, and which instance of
//          its definition it is.
// RECIPES: the first version that has a function, and how a call is lowered.
include!(concat!(env!("OUT_DIR"), "/tables.rs"));

static TEXT: &str = include_str!(concat!(env!("OUT_DIR"), "/text.cl"));

/// A range of [`TEXT`].
#[derive(Clone, Copy)]
struct Span(u32, u32);

impl Span {
    fn text(self) -> &'static str {
        &TEXT[self.0 as usize..self.1 as usize]
    }
}

#[derive(Clone, Copy)]
enum How {
    Primitive(Span),
    Native(Span),
    PerLane,
    /// The definition's loops and its text.
    Source(Span, Span),
}

/// A [`Ty`] that needs no allocation.
#[derive(Clone, Copy)]
enum Shape {
    Plain(Plain),
    Pointer(Plain, Spaces, bool),
    Image(Image, Accesses),
}

#[derive(Clone, Copy)]
enum Plain {
    Void,
    Value(Elem, u8),
    Atomic(Elem),
    Sampler,
    Event,
}

/// As many as `async_work_group_copy_3D3D` has.
const MAX_PARAMETERS: usize = 13;

/// Some entries of `TYPES`.
struct List {
    length: u8,
    types: [u16; MAX_PARAMETERS],
}

const fn list(entries: &[u16]) -> List {
    let mut types = [0; MAX_PARAMETERS];
    types.split_at_mut(entries.len()).0.copy_from_slice(entries);
    List { length: entries.len() as u8, types }
}

fn ty(entry: u16) -> Ty {
    let plain = |plain| match plain {
        Plain::Void => Ty::Void,
        Plain::Value(element, lanes) => Ty::Value(element, lanes),
        Plain::Atomic(element) => Ty::Atomic(element),
        Plain::Sampler => Ty::Sampler,
        Plain::Event => Ty::Event,
    };
    match TYPES[usize::from(entry)] {
        Shape::Plain(it) => plain(it),
        Shape::Pointer(to, spaces, is_const) => Ty::Pointer { to: Box::new(plain(to)), spaces, is_const },
        Shape::Image(image, accesses) => Ty::Image(image, accesses),
    }
}

fn overload(row: u32) -> Overload {
    let [result, params, recipe, _] = ROWS[row as usize];
    let (params, (since, how)) = (&LISTS[usize::from(params)], RECIPES[usize::from(recipe)]);
    let body = match how {
        How::Primitive(name) => Body::Primitive(name.text()),
        How::Native(name) => {
            Body::Native(NATIVES.iter().position(|it| it.name == name.text()).expect("lib/ names only real helpers"))
        }
        How::PerLane => Body::PerLane,
        How::Source(..) => Body::Source(row),
    };
    let params = params.types[..params.length.into()].iter().copied().map(ty).collect();
    Overload { params, result: ty(result), since, body }
}

/// Every overload of the built-in function `name`; empty if there is none. Names that start with `__davit_` are
/// the library's own helpers, which only its bodies may call.
pub fn overloads(name: &str) -> Vec<Overload> {
    let Ok(found) = NAMES.binary_search_by(|entry| entry.0.text().cmp(name)) else { return Vec::new() };
    let (_, first, end) = NAMES[found];
    (first..end).map(overload).collect()
}

/// The name of every function that has [`overloads`], in order.
pub fn names() -> impl Iterator<Item = &'static str> {
    NAMES.iter().map(|entry| entry.0.text())
}

/// The definition that a [`Body::Source`] with this number stands for.
pub(crate) fn source(row: u32) -> Option<String> {
    let [_, _, recipe, instance] = *ROWS.get(row as usize)?;
    let How::Source(loops, text) = RECIPES[usize::from(recipe)].1 else { return None };
    Some(Loops::parse(loops.text()).instance(instance.into())?.expand(text.text()))
}
