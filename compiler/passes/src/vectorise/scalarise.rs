//! Splits the kernel's own vectors into scalars, each of which can then fill a vector with work-items.
//!
//! ```text
//! c: f32x2 = fadd a, b   =>   c0 = fadd a0, b0
//!                             c1 = fadd a1, b1
//! ```
//!
//! Accesses and calls keep their vectors, so that one check and a few shuffles serve all the elements.
//!
//! Each lane of a lanewise operation is defined by itself, so the bits stay the same.

use cranelift_entity::SecondaryMap;
use davit_ir::cfg::Cfg;
use davit_ir::*;
use smallvec::SmallVec;

use crate::builder::Builder;
use crate::pattern::picked;

type Parts = SmallVec<[Value; 4]>;

pub fn has_vectors(f: &Function) -> bool {
    crate::analysis::flow::insts(f)
        .iter()
        .any(|&value| f.ty(value).is_vector() || f[value].args.iter().any(|&arg| f.ty(arg).is_vector()))
}

pub fn run(f: &mut Function, optimise: bool) {
    let order = Cfg::new(f).order;
    let mut splitter = Splitter { b: Builder::new(f, optimise), parts: SecondaryMap::new() };
    for &block in &order[1..] {
        for param in std::mem::take(&mut splitter.b.f[block].params) {
            let ty = splitter.b.ty(param);
            splitter.parts[param] = (0..ty.lanes).map(|_| splitter.b.f.add_param(block, ty.scalar())).collect();
        }
    }
    order.into_iter().for_each(|block| splitter.block(block));
}

struct Splitter<'a> {
    b: Builder<'a>,
    parts: SecondaryMap<Value, Parts>,
}

impl Splitter<'_> {
    /// A lane of a value; a scalar stands for all its lanes.
    fn part(&mut self, value: Value, lane: u8) -> Value {
        match self.parts[value][..] {
            [] => match self.b.f.lane_bits(value) {
                Some(bits) => self.b.f.constant(self.b.ty(value).scalar(), bits[usize::from(lane) % bits.len()]),
                None => self.b.extract(value, lane),
            },
            [only] => only,
            ref parts => parts[usize::from(lane)],
        }
    }

    fn all(&mut self, value: Value) -> Parts {
        (0..self.b.ty(value).lanes).map(|lane| self.part(value, lane)).collect()
    }

    fn whole(&mut self, value: Value) -> Value {
        let parts = self.all(value);
        self.b.build(&parts)
    }

    fn block(&mut self, block: Block) {
        self.b.switch_to(block);
        for value in std::mem::take(&mut self.b.f[block].insts) {
            self.b.span = self.b.f[value].span;
            self.parts[value] = self.inst(value);
        }
        let mut term = self.b.f[block].term.clone();
        for edge in term.edges_mut() {
            edge.args = edge.args.iter().flat_map(|&arg| self.all(arg)).collect();
        }
        if let Terminator::Branch(operand, _) | Terminator::Return(Some(operand)) = &mut term {
            *operand = self.whole(*operand);
        }
        self.b.f[block].term = term;
    }

    fn inst(&mut self, value: Value) -> Parts {
        let Inst { op, ty, args, .. } = self.b.f[value].clone();
        let lanes = 0..ty.lanes;
        match (op, &args[..]) {
            (Op::Splat, &[x]) => lanes.map(|_| self.part(x, 0)).collect(),
            (Op::Build, _) => args.iter().map(|&arg| self.part(arg, 0)).collect(),
            (Op::Extract(lane), &[x]) => Parts::from_iter([self.part(x, lane)]),
            (Op::Insert(at), &[x, scalar]) => {
                lanes.map(|lane| self.part(if lane == at { scalar } else { x }, lane)).collect()
            }
            (Op::Shuffle, &[x, y, indices]) => lanes.map(|lane| self.shuffled(x, y, indices, lane)).collect(),
            (Op::Cast(Cast::Bitcast), &[x]) => {
                let parts = self.all(x);
                regroup(&mut self.b, &parts, ty.elem)
            }
            (Op::Guarded(Access { kind: AccessKind::Load | AccessKind::Store, .. }), _) => {
                self.access(self.b.f.access(value))
            }
            _ if op.is_lanewise() => lanes
                .map(|lane| {
                    let args: Args = args.iter().map(|&arg| self.part(arg, lane)).collect();
                    self.b.emit(op, ty.scalar(), &args)
                })
                .collect(),
            _ => {
                let args: Args = args.iter().map(|&arg| self.whole(arg)).collect();
                let result = self.b.emit(op, ty, &args);
                lanes.map(|lane| self.b.extract(result, lane)).collect()
            }
        }
    }

    fn shuffled(&mut self, x: Value, y: Value, indices: Value, lane: u8) -> Value {
        let index = self.part(indices, lane);
        if let Some(index) = self.b.f.bits(index) {
            let (vector, lane) = picked(self.b.f, x, y, index);
            return self.part(vector, lane);
        }
        // Each bit of the index halves the choice.
        let (mut choices, mut bit) = ([self.all(x), self.all(y)].concat(), 1);
        while choices.len() > 1 {
            let masked = self.b.with(Binary::And, index, bit);
            let is_set = self.b.cmp_with(Cond::Ne, masked, 0);
            choices = choices.chunks(2).map(|pair| self.b.select(is_set, pair[1], pair[0])).collect();
            bit *= 2;
        }
        choices[0]
    }

    /// Moves small elements in words, which take fewer shuffles and gathers.
    fn access(&mut self, access: GuardedAccess) -> Parts {
        let [base, offset, limit, active] = access.guard().map(|arg| self.part(arg, 0));
        let (moved, bare) = (access.ty, GuardedAccess { base, offset, limit, active, data: Data::new(), ..access });
        let word = [4, 2]
            .into_iter()
            .find(|&bytes| bytes > moved.elem.bytes() && moved.bytes().is_multiple_of(bytes))
            .map_or(moved.elem, Scalar::int);
        let packed = Type::new(word, (moved.bytes() / word.bytes()) as u8);
        if let Some(stored) = access.stored() {
            let parts = self.all(stored);
            let words = regroup(&mut self.b, &parts, word);
            let data = Data::from_iter([self.b.build(&words)]);
            self.b.access(&GuardedAccess { ty: packed, data, ..bare });
            return Parts::new();
        }
        let loaded = self.b.access(&GuardedAccess { ty: packed, ..bare });
        let words: Parts = (0..packed.lanes).map(|lane| self.b.extract(loaded, lane)).collect();
        regroup(&mut self.b, &words, moved.elem)
    }
}

/// The same bytes as scalars of another type.
fn regroup(b: &mut Builder, parts: &[Value], to: Scalar) -> Parts {
    let from = b.ty(parts[0]).elem;
    let (old, new) = (Scalar::int(from.bytes()), Scalar::int(to.bytes()));
    if old == new {
        return parts.iter().map(|&part| b.bitcast(part, to.into())).collect();
    }
    let bits: Parts = parts.iter().map(|&part| b.bitcast(part, old.into())).collect();
    let mut regrouped = Parts::new();
    for group in bits.chunks((to.bytes() / from.bytes()).max(1) as usize) {
        for piece in 0..(from.bytes() / to.bytes()).max(1) {
            let joined = group.iter().zip(0..).fold(b.int(new.into(), 0), |joined, (&part, index)| {
                let part = b.with(Binary::ShrU, part, (piece * to.bits()).into());
                let part = b.unsigned(part, new);
                let part = b.with(Binary::Shl, part, (index * from.bits()).into());
                b.or(joined, part)
            });
            regrouped.push(b.bitcast(joined, to.into()));
        }
    }
    regrouped
}
