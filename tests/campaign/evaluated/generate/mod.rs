//! Makes a random program from a seed. Each seed has its own few types and its own mix of statements, since a
//! kernel with a little of everything would never be worth vectorising.
//!
//! Programs are race-free and their barriers uniform nearly always by construction; the evaluator rejects the rest.

mod access;
mod expression;
mod statement;

use davit_tests::case::{Buffer, Element, Fill};
use fastrand::Rng;

use self::access::{Layout, Mode, Policy};
use self::statement::Zone;
use crate::dice::Dice;
use crate::evaluated::program::{Expr, Function, Home, Kind, Op, Program, Space, Stmt, View};
use crate::evaluated::value::{ELEMS, Elem, Ty};
use crate::features::{Feature, Wishes};
use crate::launch;

/// How many elements of an output each work-item owns.
const SLOTS: usize = 4;

const CHANCES: &[(Feature, f32)] =
    &[(Feature::Large, 10.0), (Feature::Offsets, 16.0), (Feature::Ragged, 14.0), (Feature::Overruns, 16.0)];

#[derive(Clone, Copy, PartialEq, Eq)]
enum Spread {
    /// The same in the whole group.
    Uniform,
    /// Set from uniform values, but where work-items may have parted ways.
    LooksUniform,
    Varying,
}

#[derive(Clone, Copy)]
struct Variable {
    index: usize,
    spread: Spread,
    is_assignable: bool,
}

/// What code in one function can use.
#[derive(Default)]
struct Scope {
    function: usize,
    variables: Vec<Variable>,
    views: Vec<(usize, Policy)>,
    /// The variables with the work-item's linear local and global ids, and the linear id of its group.
    ids: [usize; 3],
    /// Whether the function was entered by all work-items together.
    is_converged: bool,
    depth: usize,
    zone: Zone,
}

struct Generator {
    rng: Rng,
    program: Program,
    scope: Scope,
    types: Vec<Ty>,
    /// How often each of [`statement::KINDS`] and [`expression::FORMS`] is chosen.
    statement_weights: Vec<u32>,
    expression_weights: Vec<u32>,
    /// How work-items may use each shared array until the next barrier.
    modes: Vec<Mode>,
    /// Each finished helper, with the modes that it assumes and whether it must be entered by all together.
    helpers: Vec<(usize, Vec<Mode>, bool)>,
    /// Indices may be out of range.
    overruns: bool,
    /// How many more statements to make.
    budget: usize,
    labels: usize,
}

pub fn generate(seed: u64, wishes: Wishes) -> Program {
    let mut rng = Rng::with_seed(seed);
    let mut swarm = |usual: &mut dyn Iterator<Item = u32>| {
        let weights = usual
            .enumerate()
            .map(|(index, weight)| weight * if index < 2 { 2 } else { rng.u32(0..4).saturating_sub(1) * 2 });
        weights.collect()
    };
    let statement_weights = swarm(&mut statement::KINDS.iter().map(|kind| kind.0));
    let expression_weights = swarm(&mut expression::FORMS.iter().map(|form| form.0));
    let features = wishes.draw(&mut rng, CHANCES).without(&[Feature::NullLocal]);
    let launch = launch::choose(&mut rng, features);
    // The evaluator is slow, so a large launch gets a short kernel.
    let budgets: &[usize] = if features.has(Feature::Large) { &[3, 4, 6] } else { &[3, 4, 4, 6, 8, 8, 14, 14, 25, 50] };
    let mut generator = Generator {
        program: Program { functions: vec![Function::default()], launch, ..Program::default() },
        scope: Scope { is_converged: true, ..Scope::default() },
        types: types(&mut rng),
        statement_weights,
        expression_weights,
        modes: Vec::new(),
        helpers: Vec::new(),
        overruns: features.has(Feature::Overruns),
        budget: rng.pick(budgets),
        labels: 0,
        rng,
    };
    generator.kernel();
    generator.program
}

fn types(rng: &mut Rng) -> Vec<Ty> {
    let has_vectors = rng.u8(..3) == 0;
    let mut types = vec![[Ty::INT, Ty::UINT, Elem::Float.with(1)][rng.usize(..3)]];
    for _ in 0..rng.usize(usize::from(has_vectors)..4) {
        let lanes = if has_vectors { [1, 2, 3, 4, 4, 4, 8, 16][rng.usize(..8)] } else { 1 };
        types.push(ELEMS[rng.usize(..ELEMS.len())].with(lanes));
    }
    types
}

impl Generator {
    fn pick<T: Clone>(&mut self, items: &[T]) -> T {
        items[self.rng.usize(..items.len())].clone()
    }

    fn one_in(&mut self, count: u32) -> bool {
        self.rng.u32(..count) == 0
    }

    fn weighted(rng: &mut Rng, weights: &[u32]) -> usize {
        let mut left = rng.u32(..weights.iter().sum::<u32>());
        weights.iter().position(|&weight| left.checked_sub(weight).map(|rest| left = rest).is_none()).unwrap_or(0)
    }

    fn any_type(&mut self) -> Ty {
        self.types[self.rng.usize(..self.types.len())]
    }

    fn function(&mut self) -> &mut Function {
        &mut self.program.functions[self.scope.function]
    }

    fn read(&self, variable: usize) -> Expr {
        Expr::new(Op::Var(variable), self.program.variables[variable], [])
    }

    /// A variable that no random code uses yet.
    fn hidden_variable(&mut self, ty: Ty) -> usize {
        self.program.variables.push(ty);
        let index = self.program.variables.len() - 1;
        self.function().variables.push(index);
        index
    }

    fn define(&mut self, value: Expr, spread: Spread, is_assignable: bool, body: &mut Vec<Stmt>) -> usize {
        let index = self.hidden_variable(value.ty);
        body.push(Stmt::new(Kind::Assign(index, None), [value]));
        self.scope.variables.push(Variable { index, spread, is_assignable });
        index
    }

    fn parameter(&mut self, ty: Ty, spread: Spread) {
        let index = self.program.variables.len();
        self.program.variables.push(ty);
        self.function().parameters.push(index);
        self.scope.variables.push(Variable { index, spread, is_assignable: true });
    }

    fn view(&mut self, view: View, policy: Policy, is_parameter: bool) -> usize {
        let index = self.program.views.len();
        match view.home {
            Home::Table(_) => {}
            _ if is_parameter => self.function().view_parameters.push(index),
            _ => self.function().views.push(index),
        }
        self.program.views.push(view);
        self.scope.views.push((index, policy));
        index
    }

    fn data(&mut self, ty: Ty, length: usize) -> Vec<u8> {
        let lanes = (0..length * ty.lanes.next_power_of_two()).map(|_| self.bits(ty.elem).to_le_bytes());
        lanes.flat_map(|bytes| bytes.into_iter().take(ty.elem.bytes())).collect()
    }

    fn buffer(&mut self, ty: Ty, space: Space, length: usize, policy: Policy) -> usize {
        let element = match ty.elem {
            Elem::Float => Element::Float,
            Elem::Double => Element::Double,
            integer => Element::ALL[integer.bytes().ilog2() as usize],
        };
        let fill = Fill::Mixed(self.rng.u32(..));
        self.program.buffers.push(Buffer::new(element, length * ty.lanes.next_power_of_two(), fill));
        self.view(View { ty, space, length, home: Home::Buffer(self.program.buffers.len() - 1) }, policy, true)
    }

    fn memory(&mut self) {
        let items = self.program.launch.items();
        for _ in 0..self.rng.usize(1..4) {
            let (ty, space) = (self.any_type(), if self.one_in(6) { Space::Constant } else { Space::Global });
            let ty = if self.one_in(3) { ty.elem.with(1) } else { ty };
            let length = self.pick(&[items + 16, 4 * items + 16, 512]);
            self.buffer(ty, space, length.min((1 << 15) / ty.bytes()), Policy::ReadOnly);
        }
        if self.one_in(4) {
            let (ty, length) = (self.any_type().elem.with(1), self.pick(&[3, 8, 16, 40]));
            let home = Home::Table(self.data(ty, length));
            self.view(View { ty, space: Space::Constant, length, home }, Policy::ReadOnly, false);
        }
        for ty in self.types.clone() {
            let policy = Policy::Owned(self.pick(&[Layout::Planes, Layout::Planes, Layout::Rows, Layout::Reversed]));
            let output = self.buffer(ty, Space::Global, SLOTS * items, policy);
            // Two arguments may be one buffer.
            if self.one_in(5) {
                self.view(self.program.views[output].clone(), policy, true);
            }
        }
        if self.one_in(4) {
            let (ty, name) = self.atomic_operation();
            self.buffer(ty, Space::Global, 16, Policy::Counters(name));
        }
    }

    /// Arrays that the work-items of a group share. Each in local memory is filled before a first barrier.
    fn shared_arrays(&mut self, body: &mut Vec<Stmt>) {
        let (launch, is_used) = (self.program.launch.clone(), self.statement_weights[statement::PHASE] > 0);
        for _ in 0..self.rng.usize(1..3) * usize::from(is_used) {
            let (ty, length) = (self.any_type(), launch.local.iter().product::<usize>() * self.rng.usize(1..3));
            let policy = Policy::Shared { mode: self.modes.len(), length };
            self.modes.push(Mode::Read);
            if self.one_in(4) {
                self.buffer(ty, Space::Global, length * launch.groups().iter().product::<usize>(), policy);
                continue;
            }
            let (counter, is_argument) = (self.hidden_variable(Ty::INT), self.one_in(3));
            let (index, value) = (self.read(counter), self.expr(ty, 1, false));
            let value = if ty.lanes == 1 { value.apply("+", index.clone()) } else { value };
            let view = self.view(
                View { ty, space: Space::Local, length, home: Home::Local { is_argument } },
                policy,
                is_argument,
            );
            let step = (0..launch.dimensions).map(|it| query("local_size", it)).reduce(|a, b| a.apply("*", b));
            let exprs = [
                self.read(self.scope.ids[0]).to(Ty::INT),
                index.clone().compare("<", Expr::number(Ty::INT, length)),
                index.clone().apply("+", step.expect("there is a dimension")),
            ];
            let fill = Stmt::new(Kind::Loop { counter, tests_first: true, pragma: "" }, exprs);
            body.extend([
                fill.around([vec![Stmt::new(Kind::Store(view), [index, value])]]),
                Stmt::new(Kind::Barrier, []),
            ]);
        }
    }

    /// The linear ids, and some variables and private arrays.
    fn prologue(&mut self, body: &mut Vec<Stmt>) {
        let (ty, launch) = (self.pick(&[Ty::INT, Ty::INT, Ty::UINT, Ty::SIZE]), self.program.launch.clone());
        for (slot, (id, size)) in [("local_id", "local_size"), ("global_id", "global_size"), ("group_id", "num_groups")]
            .into_iter()
            .enumerate()
        {
            let coordinate = |dimension| match query(id, dimension) {
                id if slot == 1 && launch.offset[dimension] > 0 => {
                    id.apply("-", query("global_offset", dimension)).to(ty)
                }
                id => id.to(ty),
            };
            let last = launch.dimensions - 1;
            let linear = (0..last)
                .rfold(coordinate(last), |outer, it| outer.apply("*", query(size, it)).apply("+", coordinate(it)));
            self.scope.ids[slot] =
                self.define(linear, if slot == 2 { Spread::Uniform } else { Spread::Varying }, false, body);
        }
        for _ in 0..self.rng.usize(2..7) {
            let (ty, is_uniform) = (if self.one_in(4) { Ty::INT } else { self.any_type() }, self.one_in(3));
            let (value, spread) = (self.expr(ty, 1, is_uniform), self.spread(is_uniform));
            self.define(value, spread, true, body);
        }
        self.private_memory(body);
    }

    fn private_memory(&mut self, body: &mut Vec<Stmt>) {
        if self.one_in(3) {
            let (ty, length, is_boxed) = (self.any_type(), self.pick(&[1, 2, 3, 4, 5, 8, 16, 33]), self.one_in(3));
            for _ in 0..self.rng.usize(1..3) {
                let view = self.view(
                    View { ty, space: Space::Private, length, home: Home::Array { is_boxed } },
                    Policy::Private,
                    false,
                );
                let stores = (0..length.min(4))
                    .map(|it| Stmt::new(Kind::Store(view), [Expr::number(Ty::INT, it), self.expr(ty, 1, false)]));
                body.extend(stores);
            }
        }
        if self.statement_weights[statement::POINT] > 0 {
            let (first, policy) = self.pick(&self.scope.views.clone());
            if let Policy::ReadOnly | Policy::Private = policy {
                let view = self.program.views[first].clone();
                self.view(View { length: view.length.div_ceil(2), home: Home::Pointer(first), ..view }, policy, false);
            }
        }
    }

    fn kernel(&mut self) {
        self.memory();
        for ty in [Ty::INT, self.any_type().elem.with(1)] {
            self.parameter(ty, Spread::Uniform);
            let bits =
                if ty == Ty::INT { self.rng.u64(..=self.program.launch.items() as u64) } else { self.bits(ty.elem) };
            self.program.scalars.push(bits);
        }
        let mut body = Vec::new();
        self.prologue(&mut body);
        self.shared_arrays(&mut body);
        while self.budget > 0 {
            self.statement(&mut body);
        }
        self.end_zone(&mut body);
        self.observe(&mut body);
        self.function().body = body;
    }

    /// Folds what the variables and private arrays hold into the outputs.
    fn observe(&mut self, body: &mut Vec<Stmt>) {
        let variables = self.scope.variables.iter().filter(|it| it.is_assignable);
        let mut values: Vec<_> = variables.map(|it| self.read(it.index)).collect();
        for (view, _) in
            self.scope.views.clone().into_iter().filter(|it| matches!(it.1, Policy::Private | Policy::Shared { .. }))
        {
            values.extend(self.load(view, 1, false));
        }
        self.rng.shuffle(&mut values);
        for (view, policy) in self.scope.views.clone() {
            let (Policy::Owned(layout), ty) = (policy, self.program.views[view].ty) else { continue };
            let fitting = values.extract_if(.., |value| value.ty == ty || value.ty == Ty::INT && ty.lanes == 1);
            for (slot, value) in fitting.take(SLOTS).enumerate() {
                let index = self.owned_index(layout, Expr::number(Ty::INT, slot));
                let old = Expr::new(Op::Load(view), ty, [index.clone()]);
                let value = if self.one_in(3) { value.to(ty) } else { old.apply("+", value) };
                body.push(Stmt::new(Kind::Store(view), [index, value]));
            }
        }
    }
}

fn query(name: &'static str, dimension: usize) -> Expr {
    Expr::new(Op::Query(name, dimension), Ty::SIZE, [])
}
