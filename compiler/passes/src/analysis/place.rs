//! Takes a guarded access's offset apart, to tell how far it is from another's.

use davit_ir::*;
use smallvec::SmallVec;

use super::address::trailing_zeros;
use super::affine::{Affine, is_near};
use crate::pattern::{extension, with_number};

/// A value, whether it is extended and with its sign, and its factor.
type Term = (Value, Option<bool>, i64);

/// The bytes from `start` to `end`, counted from the sum of a base and some terms.
///
/// A constant is taken out of a 32-bit index even where adding it may wrap. The access is then a multiple of 2^32 bytes
/// from here. That keeps it apart from all that this place is apart from.
#[derive(Clone)]
pub struct Place {
    base: Value,
    terms: SmallVec<[Term; 3]>,
    pub start: i64,
    pub end: i64,
    /// Wherever its index wraps, both this place and the access are out of range. Other terms could undo that.
    pub is_exact_in_range: bool,
    /// Its unsigned index, that index's factor and what is added to the product, if the index is taken as signed.
    pub signed_index: Option<(Value, i64, i64)>,
}

impl Place {
    /// `small` is that of the variant.
    pub fn of(f: &Function, access: Value, small: bool) -> Self {
        let GuardedAccess { base, offset, ty, .. } = f.access(access);
        let affine = Affine::of(f, offset, |_| true);
        let mut terms: SmallVec<[Term; 3]> = affine.terms.iter().map(|&(part, factor)| (part, None, factor)).collect();
        let (is_alone, outside) = (affine.sole_term().is_some(), affine.constant);
        let (mut start, mut is_exact_in_range, mut signed_index) = (outside, true, None);
        for (part, signed, factor) in terms.iter_mut().filter(|_| small) {
            let Some((cast, index)) = extension(f, *part).filter(|&(_, index)| f.ty(index) == Type::I32) else {
                continue;
            };
            let (inner, added) = with_number(f, index, Binary::Add).filter(|it| is_near(it.1)).unwrap_or((index, 0));
            // By itself, an index with its top bit set is out of range, whichever way it is extended.
            let is_either = cast == Cast::Zext && is_alone && (0..*factor).contains(&outside);
            signed_index = signed_index.or(is_either.then_some((index, *factor, outside)));
            let cannot_wrap = added >> trailing_zeros(f, inner, 4).min(31) == 0;
            if cast == Cast::Sext || is_either || cannot_wrap {
                is_exact_in_range &= is_alone || cannot_wrap;
                (*part, *signed, start) = (inner, Some(cast == Cast::Sext || is_either), start + added * *factor);
            }
        }
        terms.sort_unstable();
        let end = start + i64::from(ty.bytes());
        Self { base, terms, start, end, is_exact_in_range, signed_index }
    }

    /// Whether both are counted from the same address.
    pub fn shares_terms(&self, other: &Self) -> bool {
        self.base == other.base && self.terms == other.terms
    }

    /// Whether they surely have no byte in common.
    pub fn is_apart_from(&self, other: &Self) -> bool {
        let is_close = (self.end.max(other.end) - self.start.min(other.start)) < 1 << 31;
        self.shares_terms(other) && is_close && (self.end <= other.start || other.end <= self.start)
    }
}
