//! The operands with which the lanes of a vector call a hook.

use davit_abi::{HOOK_RESULT, Header, MAX_LANES, VectorStorage};

/// A probe and the work-item that has reached it.
#[derive(Clone, Copy)]
pub(super) struct Key {
    pub probe: usize,
    pub item: usize,
}

/// An operand's value in each lane.
#[derive(Clone, Copy)]
pub(super) struct Column<'a> {
    values: &'a [u64; MAX_LANES],
    /// Zero, if lane 0 stands for all.
    spread: usize,
}

impl Column<'_> {
    #[inline]
    pub fn at(self, lane: usize) -> u64 {
        self.values[lane & self.spread & (MAX_LANES - 1)]
    }

    pub fn is_uniform(self) -> bool {
        self.spread == 0
    }

    /// Folds the active lanes' values in order, or a uniform one once.
    #[inline(always)]
    pub fn fold<T>(self, active: Active, mut state: T, each: impl Fn(T, u64) -> T) -> T {
        if self.is_uniform() {
            return each(state, self.values[0]);
        }
        // Whole blocks become a few vector instructions.
        let whole = active.0.trailing_ones() as usize / 16;
        for block in &self.values.as_chunks::<16>().0[..whole] {
            state = block.iter().copied().fold(state, &each);
        }
        let active = Active(active.0 & u64::MAX.unbounded_shl(16 * whole as u32));
        for lane in active {
            state = each(state, self.values[lane]);
        }
        state
    }

    /// Whether the active lanes are neighbours, and each has `step` more than the last.
    #[inline(always)]
    pub fn rises_by(self, active: Active, step: u64) -> bool {
        let values = &self.values[active.lowest()..=active.highest()];
        let rise = values[values.len() - 1].wrapping_sub(values[0]);
        let steps = values.iter().zip(&values[1..]).map(|(&last, &next)| next.wrapping_sub(last));
        rise == step * (values.len() as u64 - 1)
            && active.0.count_ones() as usize == values.len()
            && steps.fold(0, |odd, own| odd | own ^ step) == 0
    }

    /// The bits that any active lane has.
    #[inline(always)]
    pub fn union(self, active: Active) -> u64 {
        self.fold(active, 0, |bits, value| bits | value)
    }

    #[inline]
    pub fn key(self, lane: usize) -> Key {
        Key { probe: self.at(lane) as u32 as usize, item: (self.at(lane) >> 32) as u16 as usize }
    }
}

/// A set of lanes, which iterates from the lowest.
#[derive(Clone, Copy)]
pub(super) struct Active(pub u64);

impl Active {
    pub fn lowest(self) -> usize {
        self.0.trailing_zeros() as usize
    }

    pub fn highest(self) -> usize {
        63 - (self.0 | 1).leading_zeros() as usize
    }

    /// The lanes, or one of them if they have one value in the column.
    pub fn distinct_in(self, column: Column) -> Self {
        if column.is_uniform() { Self(self.0 & self.0.wrapping_neg()) } else { self }
    }

    /// Its lowest and highest lanes; then the rest.
    pub fn ends(self) -> [Self; 2] {
        let ends = 1 << self.lowest() | 1 << self.highest();
        [Self(ends), Self(self.0 & !ends)]
    }
}

impl Iterator for Active {
    type Item = usize;

    #[inline]
    fn next(&mut self) -> Option<usize> {
        let lane = (self.0 != 0).then(|| self.lowest())?;
        self.0 &= self.0 - 1;
        Some(lane)
    }
}

pub(super) struct Call<'a> {
    pub active: Active,
    /// The key of the lowest lane. Each next lane has the next work-item.
    pub lowest: Key,
    pub keys: Column<'a>,
    pub args: [Column<'a>; 4],
    pub results: &'a mut [u64; MAX_LANES],
}

impl Call<'_> {
    /// # Safety
    /// These must be what instrumented code passed, and it must be waiting for the hook.
    #[inline]
    pub unsafe fn new(context: *mut Header, active: u64, varying: u64) -> Self {
        // SAFETY: the caller's promise.
        let (operands, [VectorStorage(results), ..]) = unsafe { &mut (*context).lanes }.split_at_mut(HOOK_RESULT)
        else {
            unreachable!("the header has room")
        };
        let operands = &*operands;
        let column = |index: usize| Column {
            values: &operands[index].0,
            spread: (varying as usize >> index & 1).wrapping_neg(),
        };
        let (active, keys) = (Active(active), column(0));
        Self {
            active,
            lowest: keys.key(active.lowest()),
            keys,
            args: [column(1), column(2), column(3), column(4)],
            results,
        }
    }
}
