//! Where variables live, and how places are read, written and initialised.

use davit_ir::{self as ir, Cast, Cond, Linkage, Mem, Object, Op, Scalar, SlotData, Span, Value, Var};

use super::Builder;
use crate::symbol::Symbol;
use crate::tree::{Expr, Init, Kind, LocalId};
use crate::types::{CONST, Space, Type, VOLATILE};

/// An initialiser of at least this many constants becomes an object, rather than a store for each.
const TABLE_ENTRIES: usize = 32;
/// The most bytes that such an object has for each entry, so that a sparse one stays small.
const TABLE_SPARSENESS: u64 = 128;
/// The greatest size of one `Copy` or `Zero`.
const CHUNK_BYTES: u64 = 1 << 31;

#[derive(Clone, Copy)]
enum Home {
    /// With the slot that shows a debugger its value, if there is one.
    Var(Var, Option<Value>),
    Memory(Value),
}

/// A place whose address has been computed.
#[derive(Clone, Copy)]
pub struct Place<'a> {
    home: Home,
    /// Of the whole vector, if only some lanes are meant.
    ty: Type<'a>,
    lanes: Option<&'a [u8]>,
    /// What its address is known to be a multiple of. For one lane, that of the vector plus the lane's offset from it.
    align: u64,
    is_lane: bool,
}

impl<'a> Place<'a> {
    fn at(address: Value, ty: Type<'a>) -> Self {
        Self { home: Home::Memory(address), ty, lanes: None, align: ty.align(), is_lane: false }
    }

    fn flags(&self) -> Mem {
        Mem { volatile: self.ty.has(VOLATILE), invariant: false }
    }

    /// Whether it is a struct with volatile parts that another work-item might watch or change.
    fn is_shared_volatile_aggregate(&self) -> bool {
        let is_shared = matches!(self.ty.space, Space::Global | Space::Local | Space::Generic);
        self.ty.is_aggregate() && is_shared && self.ty.has_volatile()
    }

    /// The place of one lane of a vector in memory.
    fn lane(&self, builder: &mut Builder, address: Value, lane: u8, span: Span) -> Self {
        let ty = self.ty.arithmetic().map_or(self.ty, |(elem, _)| Type::value(elem, 1).within(self.ty));
        let offset = u64::from(lane) * u64::from(ty.lower().bytes());
        let align = self.align.min(self.ty.size().unwrap_or(1));
        Self { align: align + offset % align, is_lane: true, ..Self::at(builder.offset(address, offset, span), ty) }
    }
}

/// That of a place's type, or less within a packed struct.
fn alignment(place: Expr) -> u64 {
    let Kind::Part(whole, offset) = place.kind else { return place.ty.align() };
    let by_offset = offset.bits().map_or(u64::MAX, |bytes| 1 << (bytes | 1 << 32).trailing_zeros());
    alignment(whole).min(by_offset).min(place.ty.align())
}

/// The size of a member array or a row. An array of one element often stands for a flexible one, and has none.
fn inner_array_bytes(place: Expr) -> Option<u64> {
    let is_inner = matches!(place.kind, Kind::Part(..)) && place.ty.array()?.length? > 1;
    place.ty.size().filter(|_| is_inner)
}

impl<'a> Builder<'_, '_, 'a> {
    pub(super) fn slot(&mut self, name: Symbol, ty: Type) -> Value {
        let name = if name.is_none() { "(temporary)" } else { &self.unit.check.symbols[name] }.into();
        let slot =
            self.function.slots.push(SlotData { name, bytes: ty.size().unwrap_or(0), align: ty.storage_align() });
        self.function.intern(Op::Slot(slot), ir::Type::PTR, &[])
    }

    fn offset(&mut self, address: Value, bytes: u64, span: Span) -> Value {
        if bytes == 0 {
            return address;
        }
        let bytes = self.function.constant(ir::Type::I64, bytes);
        self.push(Op::PtrAdd, ir::Type::PTR, &[address, bytes], span)
    }

    fn local(&mut self, id: LocalId) -> Place<'a> {
        if let Some(place) = self.locals[id] {
            return place;
        }
        let local = self.body.locals[id];
        let is_shown_number = self.shows(id) && local.ty.arithmetic().is_some();
        let home = if local.is_addressed || local.ty.is_aggregate() || local.ty.has(VOLATILE) || is_shown_number {
            Home::Memory(self.slot(local.name, local.ty))
        } else {
            Home::Var(
                self.function.vars.push(local.ty.lower()),
                self.shows(id).then(|| self.slot(local.name, local.ty)),
            )
        };
        *self.locals[id].insert(Place { home, ty: local.ty, lanes: None, align: local.ty.align(), is_lane: false })
    }

    /// Where a debugger finds a variable that it is to see.
    pub(super) fn shown_address(&mut self, id: LocalId) -> Value {
        match self.local(id).home {
            Home::Memory(address) | Home::Var(_, Some(address)) => address,
            Home::Var(_, None) => unreachable!("such a variable has a slot"),
        }
    }

    /// An aggregate is the caller's copy. That of a kernel is shared, so it is copied again if it might change. So is
    /// one that asks for more alignment than the caller knows of.
    pub(super) fn parameter(&mut self, id: LocalId, value: Value, is_kernel: bool) {
        let local = self.body.locals[id];
        let is_overaligned = local.ty.storage_align() > Type::of(local.ty.shape).storage_align();
        let needs_copy = local.is_addressed && is_overaligned || is_kernel && (local.is_addressed || local.is_assigned);
        if local.ty.is_aggregate() && !needs_copy {
            self.locals[id] = Some(Place::at(value, local.ty));
        } else {
            let place = self.local(id);
            self.store(place, value, self.function.span);
        }
    }

    pub(super) fn place(&mut self, expr: Expr<'a>) -> Place<'a> {
        let address = match expr.kind {
            Kind::Local(id) => return self.local(id),
            Kind::Literal(init) => return self.initialize(init),
            Kind::Swizzle(vector, lanes) => return Place { lanes: Some(lanes), ..self.place(vector) },
            Kind::Global(id) => {
                let object = self.unit.object(id);
                self.function.intern(Op::Object(object), ir::Type::PTR, &[])
            }
            Kind::Deref(pointer) => self.value(pointer),
            Kind::Part(whole, offset) => {
                let start = self.address(whole);
                let address = match offset.bits() {
                    Some(bytes) => self.offset(start, bytes, expr.span),
                    None => {
                        let bytes = self.value(offset);
                        self.push(Op::PtrAdd, ir::Type::PTR, &[start, bytes], expr.span)
                    }
                };
                let bound = inner_array_bytes(whole).filter(|&bytes| offset.bits().is_none_or(|at| at >= bytes));
                self.function.subscripts.extend(bound.map(|bytes| (address, bytes)));
                address
            }
            _ => self.value(expr),
        };
        Place { align: alignment(expr), ..Place::at(address, expr.ty) }
    }

    /// Adds a load or a store.
    fn access(&mut self, op: Op, ty: ir::Type, operands: &[Value], place: Place, span: Span) -> Value {
        let access = self.push(op, ty, operands, span);
        if place.ty.size().is_some_and(|size| place.align < size || place.is_lane && place.align > size) {
            self.function.loose_accesses.push((access, place.align as u32));
        }
        access
    }

    /// Of a place in memory, or of an aggregate value.
    pub(super) fn address(&mut self, expr: Expr<'a>) -> Value {
        match self.place(expr).home {
            Home::Memory(address) => address,
            Home::Var(..) => unreachable!("the checker marks every variable whose address is taken"),
        }
    }

    /// The value of an aggregate is its address.
    pub(super) fn load(&mut self, place: Place<'a>, span: Span) -> Value {
        let ty = place.ty.lower();
        let whole = match (place.home, place.lanes) {
            (Home::Var(var, _), _) => self.push(Op::Get(var), ty, &[], span),
            (Home::Memory(address), _) if place.is_shared_volatile_aggregate() => {
                let copy = self.slot(Symbol::NONE, place.ty);
                self.copy_between_fences(copy, address, place.ty, span);
                copy
            }
            (Home::Memory(address), _) if place.ty.is_aggregate() => address,
            (Home::Memory(address), Some(&[lane])) => {
                let lane = place.lane(self, address, lane.min(ty.lanes - 1), span);
                return self.load(lane, span);
            }
            (Home::Memory(address), _) if ty.elem == Scalar::Bool => {
                let byte = self.push(Op::Load(place.flags()), ir::Type::I8, &[address], span);
                let zero = self.function.constant(ir::Type::I8, 0);
                self.push(Op::Cmp(Cond::Ne), ty, &[byte, zero], span)
            }
            (Home::Memory(address), _) => self.access(Op::Load(place.flags()), ty, &[address], place, span),
        };
        place.lanes.map_or(whole, |lanes| self.pick_lanes(whole, lanes, span))
    }

    pub(super) fn store(&mut self, place: Place<'a>, mut value: Value, span: Span) {
        match (place.home, place.lanes) {
            (_, Some(lanes)) => self.store_lanes(Place { lanes: None, ..place }, lanes, value, span),
            (Home::Var(var, shown), _) => {
                self.push(Op::Set(var), ir::Type::VOID, &[value], span);
                if let Some(slot) = shown {
                    self.push(Op::Store(Mem::default()), ir::Type::VOID, &[slot, value], span);
                }
            }
            (Home::Memory(address), _) if place.is_shared_volatile_aggregate() => {
                self.copy_between_fences(address, value, place.ty, span);
            }
            (Home::Memory(address), _) if place.ty.is_aggregate() => self.fill(address, Some(value), place.ty, span),
            (Home::Memory(address), _) => {
                if place.ty.is_bool() {
                    value = self.push(Op::Cast(Cast::Zext), ir::Type::I8, &[value], span);
                }
                self.access(Op::Store(place.flags()), ir::Type::VOID, &[address, value], place, span);
            }
        }
    }

    /// Other work-items may own the other lanes of a vector in memory, so those are not touched.
    fn store_lanes(&mut self, vector: Place<'a>, lanes: &[u8], value: Value, span: Span) {
        let ty = vector.ty.lower();
        let mut whole = None;
        for (index, &lane) in lanes.iter().enumerate().filter(|&(_, &lane)| lane < ty.lanes) {
            let scalar = self.pick_lanes(value, &[index as u8], span);
            if let Home::Memory(address) = vector.home {
                let lane = vector.lane(self, address, lane, span);
                self.store(lane, scalar, span);
            } else {
                let old = whole.unwrap_or_else(|| self.load(vector, span));
                whole = Some(self.push(Op::Insert(lane), ty, &[old, scalar], span));
            }
        }
        if let Some(whole) = whole {
            self.store(vector, whole, span);
        }
    }

    /// Copies an aggregate to `to`, or with no `from` zeroes it.
    pub(super) fn fill(&mut self, to: Value, from: Option<Value>, ty: Type, span: Span) {
        let (size, align) = (ty.size().unwrap_or(0), ty.align().min(128) as u8);
        for start in (0..size).step_by(CHUNK_BYTES as usize) {
            let (to, bytes) = (self.offset(to, start, span), (size - start).min(CHUNK_BYTES) as u32);
            match from.map(|from| self.offset(from, start, span)) {
                Some(from) => self.push(Op::Copy { bytes, align }, ir::Type::VOID, &[to, from], span),
                None => self.push(Op::Zero { bytes, align }, ir::Type::VOID, &[to], span),
            };
        }
    }

    /// A `Copy` cannot be volatile. Fences see to it that it happens each time, and in order.
    fn copy_between_fences(&mut self, to: Value, from: Value, ty: Type, span: Span) {
        self.push(Op::Fence(ir::Order::SeqCst), ir::Type::VOID, &[], span);
        self.fill(to, Some(from), ty, span);
        self.push(Op::Fence(ir::Order::SeqCst), ir::Type::VOID, &[], span);
    }

    /// A new copy of an aggregate value.
    pub(super) fn copy_of(&mut self, expr: Expr<'a>) -> Value {
        let value = self.value(expr);
        if let Kind::Call(..) = expr.kind {
            return value;
        }
        let copy = self.slot(Symbol::NONE, expr.ty);
        self.fill(copy, Some(value), expr.ty, expr.span);
        copy
    }

    pub(super) fn initialize(&mut self, init: &Init<'a>) -> Place<'a> {
        let local = self.body.locals[init.local];
        let table = self.table(init);
        // A table that cannot change is read where it is. From OpenCL C 2.0, a pointer can tell where it points.
        let is_only_read = local.ty.has(CONST) && self.unit.check.settings.version < 200 || !local.is_addressed;
        if let Some(table) = table.filter(|_| is_only_read && !local.is_assigned && self.locals[init.local].is_none()) {
            return *self.locals[init.local].insert(Place::at(table, local.ty));
        }
        let place = self.local(init.local);
        let (Home::Memory(address), true) = (place.home, local.ty.is_aggregate()) else {
            for &(_, value) in init.entries {
                let value = self.value(value);
                self.store(place, value, init.span);
            }
            return place;
        };
        if table.is_some() || init.has_gaps {
            self.fill(address, table, local.ty, init.span);
        }
        for &(offset, expr) in init.entries.iter().filter(|_| table.is_none()) {
            let value = self.value(expr);
            let part = self.offset(address, offset, expr.span);
            let align = 1 << (offset | place.align).trailing_zeros();
            self.store(Place { align, ..Place::at(part, expr.ty) }, value, expr.span);
        }
        place
    }

    /// The address of a constant object that holds a long initialiser.
    fn table(&mut self, init: &Init<'a>) -> Option<Value> {
        let local = self.body.locals[init.local];
        let (count, bytes) = (init.entries.len(), local.ty.size()?);
        let is_long = count >= TABLE_ENTRIES && bytes <= count as u64 * TABLE_SPARSENESS && !local.ty.has(VOLATILE);
        let mut memory = Vec::new();
        if !is_long || !init.entries.iter().all(|&(offset, value)| value.write_constant(&mut memory, offset)) {
            return None;
        }
        let object = self.unit.module.objects.push(Object {
            name: self.unit.check.symbols[local.name].into(),
            linkage: Linkage::Internal,
            space: ir::Space::Constant,
            bytes,
            align: local.ty.storage_align(),
            init: memory,
            relocations: Vec::new(),
        });
        Some(self.function.intern(Op::Object(object), ir::Type::PTR, &[]))
    }
}
