//! Random choices.

use fastrand::Rng;

pub trait Dice {
    fn pick<T: Copy>(&mut self, items: &[T]) -> T;
    fn one_in(&mut self, count: u32) -> bool;
    /// The index of a weight, which is chosen in proportion. Nothing, if all are zero.
    fn weighted(&mut self, weights: &[u32]) -> Option<usize>;
}

impl Dice for Rng {
    fn pick<T: Copy>(&mut self, items: &[T]) -> T {
        items[self.usize(..items.len())]
    }

    fn one_in(&mut self, count: u32) -> bool {
        self.u32(..count) == 0
    }

    fn weighted(&mut self, weights: &[u32]) -> Option<usize> {
        let mut left = self.u32(..weights.iter().sum::<u32>().max(1));
        weights.iter().position(|&weight| left.checked_sub(weight).map(|rest| left = rest).is_none())
    }
}
