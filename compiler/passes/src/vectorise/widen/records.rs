//! Moves several elements for each lane, wherever the lanes lie: 16 bytes of one lane at a time, which are then
//! transposed, or else two elements by one gather.

use davit_abi::field;
use davit_ir::*;

use super::access::Request;
use super::{Parts, Widener};
use crate::pattern::extension;

/// The bytes within which every CPU shuffles cheaply.
pub const BLOCK: u32 = 16;

/// Where each lane's record is: at `base + index * scale`.
#[derive(Clone, Copy)]
pub struct Places {
    pub base: Value,
    pub indices: Value,
    pub scale: u8,
}

impl Widener<'_, '_, '_> {
    /// Loads or stores each part of the active lanes.
    pub(super) fn move_lanes(&mut self, request: &Request, places: Places) -> Parts {
        let (size, count) = (request.ty.elem.bytes(), usize::from(request.ty.lanes));
        let may_join = size >= 4 && self.b.optimise && !request.access.volatile;
        if may_join && request.ty.bytes() >= BLOCK {
            return self.move_blocks(request, places);
        }
        let (ty, mask) = (self.wide_type(request.ty), self.as_vector(request.mask));
        let (mut loaded, lanes, most) = (Parts::new(), i64::from(self.lanes), if may_join { 2 } else { 1 });
        for part in (0..count).step_by(most) {
            let base = self.b.with(Binary::Add, places.base, part as i64 * i64::from(size));
            let is_pair = most.min(count - part) == 2;
            let moved = if is_pair { ty.with_elem(Scalar::I64) } else { ty };
            if let Some(&first) = request.data.get(part) {
                let zipped = |lane| lane / 2 + lane % 2 * lanes;
                let data =
                    if is_pair { self.b.shuffle(first, request.data[part + 1], 2 * self.lanes, zipped) } else { first };
                let data = self.b.bitcast(data, moved);
                self.b.emit(Op::Scatter(places.scale), Type::VOID, &[base, places.indices, data, mask]);
                continue;
            }
            let gathered = self.b.emit(Op::Gather(places.scale), moved, &[base, places.indices, mask]);
            if is_pair {
                let both = self.b.bitcast(gathered, ty.with_lanes(2 * self.lanes));
                loaded.extend([0, 1].map(|side| self.b.shuffle(both, both, self.lanes, |lane| 2 * lane + side)));
            } else {
                loaded.push(gathered);
            }
        }
        loaded
    }

    /// Leaves the places in memory, for [`Self::lane_address`]. Idle lanes get the address of the helper's values.
    pub(super) fn set_aside(&mut self, mut places: Places, mask: Value) -> Places {
        if !self.is_true(mask) {
            let (wide, spare) =
                (self.b.resize(Cast::Sext, places.indices, Scalar::I64), self.in_context(field!(values)));
            let [base, spare] = [places.base, spare].map(|address| self.b.splat(address, self.lanes));
            let addresses = self.b.add_scaled(base, wide, places.scale.into());
            places = Places { base: self.b.i64(0), indices: self.b.select(mask, addresses, spare), scale: 1 };
        } else if let Some((Cast::Zext, narrow)) = extension(self.b.f, places.indices)
            && matches!(self.b.ty(narrow).elem, Scalar::I8 | Scalar::I16)
        {
            places.indices = narrow;
        }
        let table = self.in_context(field!(indices));
        self.b.store(table, places.indices);
        places
    }

    pub(super) fn lane_address(&mut self, places: Places, lane: u8) -> Value {
        let ty = self.b.ty(places.indices).scalar();
        let entry = self.in_context(field!(indices) + i32::from(lane) * ty.bytes() as i32);
        let index = self.b.load(ty, entry);
        let index = self.b.resize(if ty.bytes() < 4 { Cast::Zext } else { Cast::Sext }, index, Scalar::I64);
        self.b.add_scaled(places.base, index, places.scale.into())
    }

    fn move_blocks(&mut self, request: &Request, places: Places) -> Parts {
        let (size, count) = (request.ty.elem.bytes(), request.ty.lanes);
        let (each, places) = ((BLOCK / size) as u8, self.set_aside(places, request.mask));
        // The last block ends with the last element, so it may overlap the one before.
        let starts: Vec<u8> = (0..count).step_by(each.into()).map(|start| start.min(count - each)).collect();
        let addresses = |this: &mut Self, lane: u8| -> Parts {
            let record = this.lane_address(places, lane);
            starts.iter().map(|&start| this.b.with(Binary::Add, record, (u32::from(start) * size).into())).collect()
        };
        let mut loaded = Parts::new();
        if request.is_load() {
            let ty = request.ty.with_lanes(each);
            let sets: Vec<Parts> = (0..each).map(|first| self.load_blocks(ty, first, self.lanes, &addresses)).collect();
            for (block, &start) in starts.iter().enumerate() {
                loaded.truncate(start.into());
                loaded.extend(self.transpose_blocks(&sets.iter().map(|set| set[block]).collect::<Parts>()));
            }
            return loaded;
        }
        let squares: Vec<Parts> =
            starts.iter().map(|&start| self.transpose_blocks(&request.data[start.into()..][..each.into()])).collect();
        for lane in 0..self.lanes {
            for (square, address) in squares.iter().zip(addresses(self, lane)) {
                let from = square[usize::from(lane % each)];
                let block = self.b.shuffle(from, from, each, |at| at + i64::from(lane - lane % each));
                self.b.store(address, block);
            }
        }
        loaded
    }

    /// For each of a record's blocks, a vector of `lanes` elements: that block of lane `first`, and of every
    /// `ty.lanes`-th one after it.
    fn load_blocks(&mut self, ty: Type, first: u8, lanes: u8, addresses: &impl Fn(&mut Self, u8) -> Parts) -> Parts {
        if lanes == ty.lanes {
            return addresses(self, first).into_iter().map(|address| self.b.load(ty, address)).collect();
        }
        let [low, high] = [first, first + lanes / 2].map(|first| self.load_blocks(ty, first, lanes / 2, addresses));
        low.into_iter().zip(high).map(|(low, high)| self.b.shuffle(low, high, lanes, |lane| lane)).collect()
    }

    /// Transposes each square that one block of each of two or four vectors makes.
    pub(super) fn transpose_blocks(&mut self, vectors: &[Value]) -> Parts {
        let (each, lanes) = (vectors.len() as i64, i64::from(self.lanes));
        let mut zip = |a: Value, b: Value, unit: i64| {
            [0, each / 2].map(|half| {
                self.b.shuffle(a, b, self.lanes, |lane| {
                    let at = lane % each;
                    lane - at + half + at / unit / 2 * unit + at % unit + at / unit % 2 * lanes
                })
            })
        };
        let first = zip(vectors[0], vectors[1], 1);
        let &[_, _, c, d] = vectors else { return first.into_iter().collect() };
        let second = zip(c, d, 1);
        [0, 1].into_iter().flat_map(|half| zip(first[half], second[half], 2)).collect()
    }
}
