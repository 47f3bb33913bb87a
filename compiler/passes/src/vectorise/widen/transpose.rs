//! Shuffles between memory's order, in which each work-item's elements lie together, and a vector for each element.
//!
//! A power of two of vectors goes through a network of even-odd splits or zips, which takes `n log n` shuffles.

use davit_ir::*;

use super::{Parts, Widener};

/// How far a stage of a network moves lanes: within each `block` of a `register`, both counted in lanes.
#[derive(Clone, Copy)]
struct Reach {
    block: i64,
    register: i64,
}

impl Reach {
    /// Where the even or odd lanes of two vectors are, for each lane of the result.
    fn split(self, lane: i64, parity: i64) -> i64 {
        let (at, half) = (lane % self.block, self.block / 2);
        let start = (lane / self.register * 2 + at / half) * self.register + lane % self.register - at;
        start + at % half * 2 + parity
    }

    /// The lane of either input that a lane of the two zipped results is from.
    fn zip(self, lane: i64) -> i64 {
        let (register, at) = (lane / self.register, lane % self.block);
        register / 2 * self.register + lane % self.register - at + register % 2 * (self.block / 2) + at / 2
    }

    /// Where splitting leaves the element of work-item `item`.
    fn place(self, item: i64, spacing: i64) -> i64 {
        if self.block == self.register {
            return item;
        }
        let (run, at) = (self.block / spacing, item % self.register);
        item - at + at / run % 2 * self.block + at / (2 * run) * run + at % run
    }
}

impl Widener<'_, '_, '_> {
    /// AVX2's shuffles of two registers stay within their halves. So the stages do too, and one more shuffle of each
    /// vector makes up for that.
    fn reach(&self, ty: Type, spacing: i64) -> Reach {
        let (lanes, block) = (i64::from(self.lanes), i64::from(16 / ty.elem.bytes()));
        let has_halves = self.out.job.machine.vector_bytes == 32 && lanes >= 2 * block && spacing <= block;
        if has_halves { Reach { block, register: 2 * block } } else { Reach { block: lanes, register: lanes } }
    }

    /// The first `count` of every `spacing` elements, from vectors that begin at the elements `starts`.
    pub(super) fn deinterleave(&mut self, vectors: &[Value], starts: &[i64], spacing: i64, count: i64) -> Parts {
        let lanes = i64::from(self.lanes);
        let locate = |element: i64| ((element / lanes) as usize, element - starts[(element / lanes) as usize]);
        if vectors.len() as i64 != spacing || !vectors.len().is_power_of_two() {
            return (0..count).map(|part| self.pick(vectors, |lane| Some(locate(lane * spacing + part)))).collect();
        }
        let reach = self.reach(self.b.ty(vectors[0]), spacing);
        let overlap = (spacing - 1) * lanes - starts[starts.len() - 1];
        let parts = self.split(vectors, overlap, count, reach);
        parts
            .into_iter()
            .map(|part| self.b.shuffle(part, part, self.lanes, |item| reach.place(item, spacing)))
            .collect()
    }

    /// The last vector begins with `overlap` lanes of the one before.
    fn split(&mut self, vectors: &[Value], overlap: i64, count: i64, reach: Reach) -> Parts {
        if vectors.len() == 1 {
            return vectors.into();
        }
        let (lanes, last) = (i64::from(self.lanes), vectors.len() / 2 - 1);
        let mut sides = [Parts::new(), Parts::new()];
        for parity in 0..count.min(2) {
            let stage = |(number, pair): (usize, &[Value])| {
                self.b.shuffle(pair[0], pair[1], self.lanes, |lane| match reach.split(lane, parity) {
                    from if from >= lanes && number == last => (from + overlap).min(2 * lanes - 1),
                    from => from,
                })
            };
            let halved: Parts = vectors.chunks(2).enumerate().map(stage).collect();
            sides[parity as usize] = self.split(&halved, 0, (count + 1 - parity) / 2, reach);
        }
        (0..count as usize).map(|part| sides[part % 2][part / 2]).collect()
    }

    /// The `spacing` vectors in which each work-item's `parts` lie together, followed by anything.
    pub(super) fn interleave(&mut self, parts: &[Value], spacing: i64) -> Parts {
        let lanes = i64::from(self.lanes);
        if spacing.count_ones() > 1 || parts.len() as i64 * 2 <= spacing {
            let source = |element: i64| Some(((element % spacing) as usize, element / spacing));
            let vector = |at| self.pick(parts, |lane| source(at * lanes + lane).filter(|it| it.0 < parts.len()));
            return (0..spacing).map(vector).collect();
        }
        let reach = self.reach(self.b.ty(parts[0]), spacing);
        let mut items = vec![0; self.lanes.into()];
        (0..lanes).for_each(|item| items[reach.place(item, spacing) as usize] = item);
        let place = |&part: &Value| self.b.shuffle(part, part, self.lanes, |lane| items[lane as usize]);
        let mut placed: Parts = parts.iter().map(place).collect();
        placed.resize(spacing as usize, placed[0]);
        self.zip(&placed, reach)
    }

    fn zip(&mut self, parts: &[Value], reach: Reach) -> Parts {
        if parts.len() == 1 {
            return parts.into();
        }
        let lanes = i64::from(self.lanes);
        let [even, odd] =
            [0, 1].map(|side| self.zip(&parts[side..].iter().copied().step_by(2).collect::<Parts>(), reach));
        let halves = even.into_iter().zip(odd).flat_map(|(a, b)| [(a, b, 0), (a, b, lanes)]);
        halves
            .map(|(a, b, start)| self.b.shuffle(a, b, self.lanes, |lane| reach.zip(start + lane) + lane % 2 * lanes))
            .collect()
    }

    /// The vector whose each lane is the lane of one of `vectors` that `source` names; `None` is for any.
    fn pick(&mut self, vectors: &[Value], source: impl Fn(i64) -> Option<(usize, i64)>) -> Value {
        let lanes = i64::from(self.lanes);
        let mut inputs: Vec<usize> = (0..lanes).filter_map(|lane| Some(source(lane)?.0)).collect();
        inputs.sort_unstable();
        inputs.dedup();
        let Some(&first) = inputs.first() else { return vectors[0] };
        let pair = [first, inputs.get(1).copied().unwrap_or(first)];
        let in_pair = |lane| {
            source(lane).and_then(|(at, from)| Some(pair.iter().position(|&it| it == at)? as i64 * lanes + from))
        };
        // A lane that is filled later copies its nearest neighbour, and so involves no further register.
        let nearest = |lane: i64| {
            (0..lanes).flat_map(|by| [lane - by, lane + by]).filter(|it| (0..lanes).contains(it)).find_map(in_pair)
        };
        let start = self.b.shuffle(vectors[pair[0]], vectors[pair[1]], self.lanes, |lane| nearest(lane).unwrap_or(0));
        inputs.iter().skip(2).fold(start, |result, &input| {
            let from = |lane| source(lane).filter(|it| it.0 == input).map_or(lane, |it| lanes + it.1);
            self.b.shuffle(result, vectors[input], self.lanes, from)
        })
    }
}
