//! Chooses among overloads, as clang does: the best is no worse for any argument, and better for some.

use davit_builtins::{Accesses, Spaces, Ty};
use davit_ir::{ImageAccess, ImageKind};
use smallvec::SmallVec;

use super::convert::{PointerFault, is_null, pointer_fault};
use crate::tree::Expr;
use crate::types::{CONST, Elem, ElemExt, Shape, Space, Type, VOLATILE};

/// How well an argument fits a parameter, best first.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Fit {
    Exact,
    Qualified,
    Promoted,
    Converted,
    Widened,
    ConvertedAndWidened,
    DropsQualifiers,
    IncompatiblePointer,
}

pub type Fits = SmallVec<[Fit; 8]>;

fn fit_pointer<'a>(argument: Expr<'a>, to: Type<'a>) -> Option<Fit> {
    let Some(from) = argument.ty.pointee().filter(|_| !is_null(argument)) else {
        return is_null(argument).then_some(Fit::Converted);
    };
    Some(match pointer_fault(from, to) {
        Some(PointerFault::AddressSpace) => return None,
        Some(PointerFault::Incompatible) => Fit::IncompatiblePointer,
        Some(PointerFault::Qualifiers) => Fit::DropsQualifiers,
        None if from.is_void() != to.is_void() => Fit::Converted,
        None if from.space != to.space => Fit::Promoted,
        None if from.qualifiers != to.qualifiers => Fit::Qualified,
        None => Fit::Exact,
    })
}

fn fit_arithmetic(from: (Elem, u8), to: (Elem, u8)) -> Option<Fit> {
    Some(match (from, to) {
        _ if from == to => Fit::Exact,
        ((Elem::Half, 1), (Elem::Float, 1)) | ((Elem::Float, 1), (Elem::Double, 1)) => Fit::Promoted,
        ((from, 1), (to, 1)) if from.promoted() == to => Fit::Promoted,
        ((_, 1), (_, 1)) => Fit::Converted,
        ((from, 1), (to, _)) if from == to => Fit::Widened,
        ((_, 1), _) => Fit::ConvertedAndWidened,
        _ => return None,
    })
}

pub fn fit<'a>(argument: Expr<'a>, to: Type<'a>) -> Option<Fit> {
    match (argument.ty.shape, to.shape) {
        (Shape::Value(a, m), Shape::Value(b, n)) => fit_arithmetic((a, m), (b, n)),
        (_, Shape::Pointer(target)) => fit_pointer(argument, *target),
        _ if argument.ty.is_like(to) => Some(Fit::Exact),
        (Shape::Pointer(_), Shape::Value(Elem::Bool, 1)) => Some(Fit::Converted),
        (_, Shape::Sampler) => argument.ty.integer().and(argument.bits()).map(|_| Fit::Converted),
        (_, Shape::Event | Shape::Handle(_)) => is_null(argument).then_some(Fit::Converted),
        _ => None,
    }
}

/// The shape of a type of the library that is no pointer.
pub fn library_shape<'a>(ty: &Ty) -> Shape<'a> {
    use davit_builtins::Image;
    match *ty {
        Ty::Void | Ty::Pointer { .. } => Shape::Void,
        Ty::Value(elem, lanes) => Shape::Value(elem, lanes),
        Ty::Atomic(elem) => Shape::Atomic(elem),
        Ty::Sampler => Shape::Sampler,
        Ty::Event => Shape::Event,
        Ty::Image(image, _) => {
            let kind = match image {
                Image::D1 => ImageKind::D1,
                Image::D1Buffer => ImageKind::D1Buffer,
                Image::D1Array => ImageKind::D1Array,
                Image::D2 => ImageKind::D2,
                Image::D2Array => ImageKind::D2Array,
                Image::D2Depth => ImageKind::D2Depth,
                Image::D2ArrayDepth => ImageKind::D2ArrayDepth,
                Image::D3 => ImageKind::D3,
                Image::D2Msaa => ImageKind::D2Msaa,
                Image::D2ArrayMsaa => ImageKind::D2ArrayMsaa,
                Image::D2MsaaDepth => ImageKind::D2MsaaDepth,
                Image::D2ArrayMsaaDepth => ImageKind::D2ArrayMsaaDepth,
            };
            Shape::Image(kind, ImageAccess::ReadOnly)
        }
    }
}

/// What a pointer of the library points to, when it is given a pointer into `given`.
pub fn library_target<'a>(to: &Ty, spaces: Spaces, is_const: bool, given: Option<Space>) -> Type<'a> {
    let space = match spaces {
        Spaces::Global => Space::Global,
        Spaces::Local => Space::Local,
        Spaces::Constant => Space::Constant,
        Spaces::Private => Space::Private,
        Spaces::Any if given == Some(Space::Constant) => Space::Constant,
        Spaces::Writable | Spaces::Any => Space::Generic,
    };
    Type { qualifiers: VOLATILE | if is_const { CONST } else { 0 }, space, ..Type::of(library_shape(to)) }
}

/// Like [`fit`], for a parameter of the library. Its own bodies may ignore access qualifiers.
pub fn fit_library(argument: Expr, to: &Ty, checks_access: bool) -> Option<Fit> {
    match (to, argument.ty.shape) {
        (&Ty::Value(b, n), Shape::Value(a, m)) => fit_arithmetic((a, m), (b, n)),
        (&Ty::Pointer { ref to, spaces, is_const }, _) => {
            let given = argument.ty.pointee().map(|target| target.space);
            fit_pointer(argument, library_target(to, spaces, is_const, given))
        }
        (&Ty::Image(_, accesses), Shape::Image(kind, access)) => {
            let is_allowed = match accesses {
                Accesses::ReadOnly => access == ImageAccess::ReadOnly,
                Accesses::Readable => access != ImageAccess::WriteOnly,
                Accesses::Writable => access != ImageAccess::ReadOnly,
                Accesses::Any => true,
            };
            let is_kind = matches!(library_shape(to), Shape::Image(wanted, _) if wanted == kind);
            (is_kind && (is_allowed || !checks_access)).then_some(Fit::Exact)
        }
        _ => fit(argument, Type::of(library_shape(to))),
    }
}

pub enum Choice<T> {
    Best(T),
    Ambiguous,
    None,
}

/// Picks from the candidates that fit at all. The first that fits exactly ends the search.
pub fn choose<T: Copy>(candidates: impl Iterator<Item = (T, Fits)>) -> Choice<T> {
    // Whatever needs a warning loses to all that needs none.
    let is_dubious = |fits: &Fits| fits.iter().any(|&fit| fit >= Fit::DropsQualifiers);
    let beats = |a: &Fits, b: &Fits| match (is_dubious(a), is_dubious(b)) {
        (a, b) if a != b => b,
        _ => a != b && a.iter().zip(b).all(|(a, b)| a <= b),
    };
    let mut unbeaten = SmallVec::<[(T, Fits); 8]>::new();
    for (candidate, fits) in candidates {
        if fits.iter().all(|&fit| fit == Fit::Exact) {
            return Choice::Best(candidate);
        }
        if !unbeaten.iter().any(|(_, other)| beats(other, &fits)) {
            unbeaten.retain(|(_, other)| !beats(&fits, other));
            unbeaten.push((candidate, fits));
        }
    }
    match unbeaten[..] {
        [] => Choice::None,
        [(best, _)] => Choice::Best(best),
        _ => Choice::Ambiguous,
    }
}
