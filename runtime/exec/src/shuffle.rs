//! An order of a launch's groups that looks random, and that a seed repeats.

/// The place of `index` in a permutation of `0..count`.
pub fn shuffled(mut index: u64, count: u64, seed: u64) -> u64 {
    // Each step permutes the numbers below a power of two, and is repeated until it lands in range.
    let bits = (u64::BITS - count.leading_zeros()).max(8);
    let mask = u64::MAX >> (u64::BITS - bits);
    loop {
        for round in 1..=4u64 {
            let key = seed.wrapping_add(round).wrapping_mul(0x9E37_79B9_7F4A_7C15).rotate_left(23);
            index = index.wrapping_add(key).wrapping_mul(key >> 17 | 1) & mask;
            index ^= index >> (bits / 2);
        }
        if index < count {
            return index;
        }
    }
}

#[test]
fn every_seed_gives_a_permutation_of_its_own() {
    for count in [1, 7, 256, 1000] {
        let orders = [1, 2].map(|seed| (0..count).map(|index| shuffled(index, count, seed)).collect::<Vec<_>>());
        assert!(count == 1 || orders[0] != orders[1] && !orders[0].is_sorted());
        for mut order in orders {
            order.sort();
            assert!(order.into_iter().eq(0..count));
        }
    }
}
