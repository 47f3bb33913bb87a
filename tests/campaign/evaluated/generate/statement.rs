//! Random statements.
//!
//! Code is either converged, where conditions are uniform and barriers may stand, or in a divergent zone, where
//! work-items may go anywhere but out of it: `break`, `continue` and `goto` stay within their zone.

use super::access::Policy;
use super::{Generator, Scope, Spread, Variable, query};
use crate::evaluated::program::{Expr, Function, Home, Kind, Op, Stmt, View};
use crate::evaluated::value::{Elem, Ty};

#[derive(Default)]
pub struct Zone {
    pub is_divergent: bool,
    in_loop: bool,
    in_switch: bool,
    placed_labels: Vec<usize>,
    /// Labels that a `goto` names, and that must come later in the zone.
    promised_labels: Vec<usize>,
}

/// Makes some statements, or none if they cannot stand here.
type Maker = fn(&mut Generator) -> Option<Vec<Stmt>>;

/// Each with how often it is usually chosen, and whether it may open a divergent zone. Every program uses the
/// first two.
pub const KINDS: &[(u32, bool, Maker)] = &[
    (8, false, |it| it.assignment().map(|it| vec![it])),
    (8, false, |it| it.store().map(|it| vec![it])),
    (3, false, Generator::phase),
    (4, false, |it| it.point().map(|it| vec![it])),
    (4, true, Generator::branch),
    (2, true, Generator::branch),
    (2, true, Generator::loop_statement),
    (2, true, Generator::loop_statement),
    (1, true, Generator::switch),
    (3, false, Generator::leave_loop),
    (1, false, Generator::early_return),
    (2, true, Generator::goto),
    (1, true, |it| Some(it.block(6))),
    (2, true, Generator::call),
    (1, false, |it| it.is_converged().then(|| vec![Stmt::new(Kind::Barrier, [])])),
];

/// Indices of [`KINDS`].
pub const PHASE: usize = 2;
pub const POINT: usize = 3;

const DEEPEST: usize = 5;

fn when(condition: Expr, statements: Vec<Stmt>) -> Vec<Stmt> {
    vec![Stmt::new(Kind::If, [condition]).around([statements, Vec::new()])]
}

impl Generator {
    fn is_converged(&self) -> bool {
        self.spread(true) == Spread::Uniform
    }

    /// Whether a condition that decides control flow here is to be uniform.
    fn steers_together(&mut self) -> bool {
        self.is_converged() || self.one_in(3)
    }

    pub(super) fn statement(&mut self, body: &mut Vec<Stmt>) {
        self.budget = self.budget.saturating_sub(1);
        self.maybe_label(body);
        loop {
            let (_, may_diverge, make) = KINDS[Self::weighted(&mut self.rng, &self.statement_weights)];
            if may_diverge && (self.budget == 0 || self.scope.depth >= DEEPEST) {
                continue;
            }
            let has_barriers = self.statement_weights[PHASE] > 0;
            let opens_zone = may_diverge && self.is_converged() && !self.one_in(if has_barriers { 2 } else { 4 });
            let outer = opens_zone
                .then(|| std::mem::replace(&mut self.scope.zone, Zone { is_divergent: true, ..Zone::default() }));
            let mut statements = make(self);
            if let Some(outer) = outer {
                self.end_zone(statements.get_or_insert_default());
                self.scope.zone = outer;
            }
            if let Some(statements) = statements {
                return body.extend(statements);
            }
        }
    }

    fn maybe_label(&mut self, body: &mut Vec<Stmt>) {
        if self.one_in(3) {
            let label = self.scope.zone.promised_labels.pop().or_else(|| self.one_in(4).then(|| self.new_label()));
            self.scope.zone.placed_labels.extend(label);
            body.extend(label.map(|label| Stmt::new(Kind::Label(label), [])));
        }
    }

    fn new_label(&mut self) -> usize {
        self.labels += 1;
        self.labels
    }

    pub(super) fn end_zone(&mut self, body: &mut Vec<Stmt>) {
        body.extend(self.scope.zone.promised_labels.drain(..).map(|label| Stmt::new(Kind::Label(label), [])));
    }

    fn block(&mut self, most: usize) -> Vec<Stmt> {
        let mut body = Vec::new();
        self.scope.depth += 1;
        for _ in 0..self.rng.usize(1..=most).min(self.budget + 1) {
            self.statement(&mut body);
        }
        self.scope.depth -= 1;
        body
    }

    /// A variable that may be assigned here, and whether its value must be uniform.
    fn target(&mut self) -> Option<(usize, bool)> {
        let Variable { index, spread, is_assignable } = self.pick(&self.scope.variables.clone());
        (is_assignable && (spread != Spread::Uniform || self.is_converged()))
            .then_some((index, spread != Spread::Varying))
    }

    fn assignment(&mut self) -> Option<Stmt> {
        let (variable, is_uniform) = self.target()?;
        let (ty, depth) = (self.program.variables[variable], self.rng.usize(0..4));
        if ty.lanes > 1 && self.one_in(4) {
            let lane = self.rng.usize(..ty.lanes);
            return Some(Stmt::new(
                Kind::Assign(variable, Some(lane)),
                [self.expr(ty.elem.with(1), depth, is_uniform)],
            ));
        }
        let is_value_uniform = is_uniform || self.one_in(6);
        let mut value = self.expr(ty, depth, is_value_uniform);
        if !self.one_in(3) {
            value = self.read(variable).apply(self.pick(&["+", "+", "-"]), value);
        }
        Some(Stmt::new(Kind::Assign(variable, None), [value]))
    }

    /// Statements between two barriers, which may write the shared arrays.
    fn phase(&mut self) -> Option<Vec<Stmt>> {
        if !self.is_converged() || self.scope.depth >= DEEPEST {
            return None;
        }
        let (outer, mut body) = (self.modes.clone(), vec![Stmt::new(Kind::Barrier, [])]);
        let shared: Vec<_> =
            self.scope.views.iter().copied().filter(|it| matches!(it.1, Policy::Shared { .. })).collect();
        for &(view, policy) in &shared {
            if let Policy::Shared { mode, length } = policy {
                self.modes[mode] = self.random_mode(view, length);
            }
        }
        // A jump over either barrier would race.
        let zone = std::mem::take(&mut self.scope.zone);
        body.extend(shared.into_iter().filter_map(|(view, policy)| self.store_to(view, policy)));
        body.extend(self.block(2));
        self.end_zone(&mut body);
        body.push(Stmt::new(Kind::Barrier, []));
        (self.modes, self.scope.zone) = (outer, zone);
        Some(body)
    }

    fn steering_condition(&mut self) -> Expr {
        let (is_uniform, depth) = (self.steers_together(), self.rng.usize(..3));
        self.condition(depth, is_uniform)
    }

    fn branch(&mut self) -> Option<Vec<Stmt>> {
        let (condition, yes) = (self.steering_condition(), self.block(3));
        let no = if self.one_in(2) { self.block(3) } else { Vec::new() };
        Some(vec![Stmt::new(Kind::If, [condition]).around([yes, no])])
    }

    /// The first value of a counter, the test of it, and its next value.
    fn counting(&mut self, counter: Expr, is_uniform: bool) -> [Expr; 3] {
        let (ty, number) = (counter.ty, |number: usize| Expr::number(counter.ty, number));
        let mask = self.pick(&[1, 3, 3, 7]);
        let bound = if is_uniform && self.one_in(2) {
            number(self.rng.usize(..10))
        } else {
            self.expr(Ty::INT, 1, is_uniform).with("&", mask).to(ty)
        };
        let (first, operator, limit, next) = match self.rng.u8(..10) {
            0 => (bound, ">", number(0), counter.clone().with("-", 1)),
            1 => (number(self.pick(&[4, 8, 13, 32])), ">", number(0), counter.clone().with(">>", 1)),
            2 => (number(1), "<", bound.with("*", 3), counter.clone().with("*", 2)),
            3 => (bound, "<=", number(self.rng.usize(..9)), counter.clone().with("+", self.rng.u8(1..4))),
            4 if !is_uniform && ty.bytes() >= 4 => {
                let limit = number(self.rng.usize(..3 * self.program.launch.local[0]));
                (query("local_id", 0).to(ty), "<", limit, counter.clone().apply("+", query("local_size", 0)))
            }
            5 => {
                // The counter wraps round.
                let first = Expr::number(ty, ty.elem.range().1 - 1);
                (first.clone(), "!=", first.with("+", self.rng.u8(..5)), counter.clone().with("+", 1))
            }
            _ => (number(0), "<", bound, counter.clone().with("+", 1)),
        };
        [first, counter.compare(operator, limit), next]
    }

    fn loop_statement(&mut self) -> Option<Vec<Stmt>> {
        let elem = self.pick(&[Elem::Int, Elem::Int, Elem::Int, Elem::UInt, Elem::ULong, Elem::Short, Elem::UChar]);
        let (counter, is_uniform) = (self.hidden_variable(elem.with(1)), self.steers_together() || self.one_in(3));
        let [first, mut condition, next] = self.counting(self.read(counter), is_uniform);
        let (at, spread) = (self.scope.variables.len(), self.spread(is_uniform));
        self.scope.variables.push(Variable { index: counter, spread, is_assignable: false });
        if self.one_in(5) {
            condition = Expr::new(Op::Logical("&&"), Ty::INT, [condition, self.steering_condition()]);
        }
        let outer = std::mem::replace(&mut self.scope.zone.in_loop, true);
        let body = self.block(4);
        self.scope.zone.in_loop = outer;
        // What a counter holds after its loop depends on when each work-item left.
        if spread != Spread::Uniform {
            self.scope.variables[at].spread = Spread::Varying;
        }
        let pragma = self.pick(&["", "", "", "", "_Pragma(\"unroll\") ", "_Pragma(\"nounroll\") "]);
        let kind = Kind::Loop { counter, tests_first: !self.one_in(5), pragma };
        Some(vec![Stmt::new(kind, [first, condition, next]).around([body])])
    }

    fn switch(&mut self) -> Option<Vec<Stmt>> {
        let is_uniform = self.steers_together();
        let value = self.expr(Ty::INT, 1, is_uniform).with(self.pick(&["&", "%"]), 7);
        let mut cases: Vec<_> = (-1..7).map(Some).chain([None]).collect();
        self.rng.shuffle(&mut cases);
        cases.truncate(self.rng.usize(1..6));
        let outer = std::mem::replace(&mut self.scope.zone.in_switch, true);
        let arm = |_| {
            let mut arm = self.block(2);
            arm.extend((!self.one_in(4)).then(|| Stmt::new(Kind::Break, [])));
            arm
        };
        let blocks = (0..cases.len()).map(arm).collect();
        self.scope.zone.in_switch = outer;
        Some(vec![Stmt { kind: Kind::Switch(cases), exprs: vec![value], blocks }])
    }

    /// A jump under a condition, perhaps after an assignment.
    fn jump(&mut self, jump: Stmt) -> Vec<Stmt> {
        let before = if self.one_in(2) { self.assignment() } else { None };
        when(self.steering_condition(), before.into_iter().chain([jump]).collect())
    }

    fn leave_loop(&mut self) -> Option<Vec<Stmt>> {
        let Zone { in_loop, in_switch, .. } = self.scope.zone;
        let kind = if in_loop && self.one_in(2) { Kind::Continue } else { Kind::Break };
        (in_loop || in_switch).then(|| self.jump(Stmt::new(kind, [])))
    }

    /// Work-items may leave the kernel anywhere; but a helper that all entered may yet reach a barrier.
    fn early_return(&mut self) -> Option<Vec<Stmt>> {
        let Some(ty) = self.function().result else {
            let condition = Expr::new(Op::Logical("&&"), Ty::INT, [self.condition(1, false), self.condition(0, false)]);
            return Some(when(condition, vec![Stmt::new(Kind::Return, [])]));
        };
        let value = self.expr(ty, 1, false);
        (!self.scope.is_converged).then(|| self.jump(Stmt::new(Kind::Return, [value])))
    }

    fn goto(&mut self) -> Option<Vec<Stmt>> {
        let placed = self.scope.zone.placed_labels.clone();
        if placed.is_empty() || self.one_in(2) {
            let label = self.new_label();
            self.scope.zone.promised_labels.push(label);
            return Some([self.jump(Stmt::new(Kind::Goto(label), [])), self.block(2)].concat());
        }
        // A jump back is taken only a few times.
        let (label, turns) = (self.pick(&placed), self.hidden_variable(Ty::INT));
        let is_allowed = self.read(turns).compare("<", Expr::number(Ty::INT, self.rng.u8(1..4)));
        let count = Stmt::new(Kind::Assign(turns, None), [self.read(turns).with("+", 1)]);
        let condition = Expr::new(Op::Logical("&&"), Ty::INT, [self.steering_condition(), is_allowed]);
        Some(when(condition, vec![count, Stmt::new(Kind::Goto(label), [])]))
    }

    fn call(&mut self) -> Option<Vec<Stmt>> {
        let (result, _) = self.target().filter(|target| !target.1)?;
        let ty = self.program.variables[result];
        let fits = |&&(index, ref modes, is_converged): &&(usize, _, bool)| {
            self.program.functions[index].result == Some(ty)
                && *modes == self.modes
                && is_converged <= self.is_converged()
        };
        let known = self.helpers.iter().rfind(fits).map(|helper| helper.0);
        let function = known.filter(|_| self.one_in(2)).unwrap_or_else(|| self.helper(ty));
        let Function { parameters, view_parameters, .. } = self.program.functions[function].clone();
        let views = view_parameters.into_iter().map(|parameter| {
            let View { home, length, .. } = self.program.views[parameter].clone();
            let mut views = self.alike(parameter, Policy::Private);
            views.retain(|&it| {
                matches!(home, Home::Pointer(_))
                    || (&self.program.views[it].home, self.program.views[it].length) == (&home, length)
            });
            self.rng.choice(views)
        });
        let views = views.collect::<Option<_>>()?;
        // The first parameter is uniform.
        let exprs =
            parameters.iter().enumerate().map(|(at, &it)| self.expr(self.program.variables[it], 1, at == 0)).collect();
        Some(vec![Stmt { kind: Kind::Call { function, result, views }, exprs, blocks: Vec::new() }])
    }

    fn helper(&mut self, result: Ty) -> usize {
        let (function, is_converged, is_noinline) = (self.program.functions.len(), self.is_converged(), self.one_in(2));
        self.program.functions.push(Function { result: Some(result), is_noinline, ..Function::default() });
        let is_lent = |it: &(usize, Policy)| {
            it.1 != Policy::Private && !matches!(self.program.views[it.0].home, Home::Pointer(_))
        };
        let (views, private): (Vec<_>, Vec<_>) = self.scope.views.iter().copied().partition(is_lent);
        let zone = Zone { is_divergent: !is_converged, ..Zone::default() };
        let scope = Scope { function, views, is_converged, depth: self.scope.depth + 1, zone, ..Scope::default() };
        let outer = std::mem::replace(&mut self.scope, scope);
        for (first, _) in private.into_iter().filter(|it| it.1 == Policy::Private).take(2) {
            let view = self.program.views[first].clone();
            let is_by_value = view.home == Home::Array { is_boxed: true } && self.one_in(2);
            self.view(
                if is_by_value { view } else { View { home: Home::Pointer(first), ..view } },
                Policy::Private,
                true,
            );
        }
        for at in 0..self.rng.usize(1..4) {
            let ty = self.any_type();
            self.parameter(ty, self.spread(at == 0));
        }
        let mut body = Vec::new();
        self.prologue(&mut body);
        body.extend(self.block(5));
        self.end_zone(&mut body);
        body.push(Stmt::new(Kind::Return, [self.expr(result, 2, false)]));
        self.function().body = body;
        self.scope = outer;
        self.helpers.push((function, self.modes.clone(), is_converged));
        function
    }
}
