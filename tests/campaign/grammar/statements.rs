//! Blocks, loops, jumps and helper functions: the holes whose filling depends on where they are.

use super::draft::{self, Declaration, Place};
use super::expand::Expander;
use super::rules::statements::{CONTROL, CONVERGED, JUMPS, LOOPS, SIMPLE};
use crate::dice::Dice;
use crate::features::Feature;
use crate::marked::{Class, mark};

const DEEPEST_BLOCK: usize = 3;
const DEEPEST_LOOP: usize = 2;
const MOST_HELPERS: usize = 3;
/// A kernel has at most this many statements in all for each at its outermost level.
const STATEMENTS_INSIDE: usize = 2;

/// Where a statement is.
#[derive(Clone, Default)]
pub struct Scope {
    blocks: usize,
    /// The counters of the loops around it are `j0` and so on.
    loops: usize,
    /// The innermost of those is one that work-items may leave by themselves.
    may_break: bool,
    /// The whole group is here together.
    is_converged: bool,
    /// Labels that come after it.
    exits: Vec<usize>,
    /// How many calls lead here.
    calls: usize,
}

impl Scope {
    /// A helper may be called in loops, so its own do not nest.
    fn may_loop(&self) -> bool {
        self.loops < if self.calls == 0 { DEEPEST_LOOP } else { 1 }
    }
}

impl Expander {
    pub fn kernel_body(&mut self, count: usize) -> String {
        (self.scope.is_converged, self.budget) = (true, STATEMENTS_INSIDE * count + 1);
        let mut body =
            if self.features.has(Feature::EarlyStore) { self.line("$output = $small;") } else { String::new() };
        body += &(self.statements(count) + "\n");
        if self.features.has(Feature::ManyCalls) {
            body += &mark(Class::Statement, "v0 = ballast(v0, 0);\n");
        }
        let needed: Vec<String> = draft::needed(&self.declarations, &body).iter().map(|it| it.name.clone()).collect();
        for (_, observation) in self.observations.iter().filter(|(name, _)| needed.iter().any(|it| it == name)) {
            body += &mark(Class::Statement, &format!("{observation}\n"));
        }
        if draft::words(&body).contains("total") { body + "results[g] = total;\n" } else { body }
    }

    /// At least one.
    fn statements(&mut self, most: usize) -> String {
        let mut text = self.statement();
        for _ in 1..most {
            if self.budget > 0 {
                text += &self.statement();
            }
        }
        text
    }

    fn statement(&mut self) -> String {
        self.budget = self.budget.saturating_sub(1);
        let may_nest = self.budget > 0 && self.scope.blocks < DEEPEST_BLOCK;
        let tables = [
            (SIMPLE, true),
            (CONTROL, may_nest),
            (LOOPS, self.scope.blocks <= DEEPEST_BLOCK && self.scope.may_loop()),
            (JUMPS, self.scope.may_break),
            (CONVERGED, self.scope.is_converged && self.scope.may_loop() && self.scope.blocks < DEEPEST_BLOCK),
        ];
        let tables: Vec<_> = tables.into_iter().filter_map(|(rules, is_allowed)| is_allowed.then_some(rules)).collect();
        let template = self.choose(&tables).unwrap_or(SIMPLE[0].2);
        self.line(template)
    }

    /// One statement from a template.
    fn line(&mut self, template: &str) -> String {
        let outer = self.depth;
        self.depth = self.rng.pick(&[0, 1, 1, 1, 2, 2, 3]);
        let text = self.expand(template);
        self.depth = outer;
        mark(Class::Statement, &(text + if self.features.has(Feature::OneLine) { " " } else { "\n" }))
    }

    /// Some statements from a template.
    fn lines(&mut self, template: &str, counts: &[usize]) -> String {
        (0..self.rng.pick(counts)).map(|_| self.line(template)).collect()
    }

    fn within(&mut self, scope: Scope, inside: impl FnOnce(&mut Self) -> String) -> String {
        let outer = std::mem::replace(&mut self.scope, scope);
        let text = inside(self);
        self.scope = outer;
        text
    }

    fn block(&mut self, scope: Scope) -> String {
        let count = self.rng.pick(&[1, 1, 2, 2, 3]);
        self.within(scope, |this| this.statements(count))
    }

    pub fn fill_in_statement(&mut self, name: &str) -> String {
        let here = self.scope.clone();
        let inner = Scope { blocks: here.blocks + 1, is_converged: false, ..here.clone() };
        let looping = Scope { loops: here.loops + 1, may_break: true, ..inner.clone() };
        match name {
            "block" => self.block(inner),
            "loop" if here.may_loop() => {
                let template = self.choose(&[LOOPS]).unwrap_or(SIMPLE[0].2);
                self.within(inner, |this| this.line(template))
            }
            "loop" => self.block(inner),
            "body" => self.block(looping),
            "walk" => self.within(looping, |this| this.lines("$walkStep", &[1, 1, 2, 3])),
            "fieldSteps" => self.lines("$fieldStep", &[2, 4, 5, 6, 8]),
            "together" => self.block(Scope { is_converged: true, ..inner }),
            "round" => self.block(Scope { is_converged: true, may_break: false, ..looping }),
            "j" => format!("j{}", here.loops),
            "walker" => format!("j{}", here.loops - 1),
            "counter" if here.loops == 0 => "1".into(),
            "counter" => format!("(int)j{}", self.rng.usize(..here.loops)),
            "label" => {
                self.labels += 1;
                format!("label{}", self.labels)
            }
            "blockWithExit" => {
                self.labels += 1;
                let (label, exits) = (self.labels, [&here.exits[..], &[self.labels]].concat());
                format!("{}label{label}:;\n", self.block(Scope { exits, ..inner }))
            }
            "leave" if !here.exits.is_empty() => format!("goto label{};", self.rng.pick(&here.exits)),
            "leave" if here.calls > 0 => self.expand("return $V;"),
            // Those that stay would wait for it.
            "leave" if self.features.has_any(&[Feature::Barriers, Feature::SubGroups]) => self.expand("$v += 1;"),
            "leave" => "return;".into(),
            "call" => self.call(),
            _ => panic!("there is no hole ${name}"),
        }
    }

    fn call(&mut self) -> String {
        let may_add = self.helpers.len() < MOST_HELPERS && self.scope.calls < 2;
        if may_add && (self.helpers.is_empty() || self.rng.one_in(3)) {
            let call = self.helper();
            self.helpers.push(call);
        }
        match self.helpers.len() {
            0 => self.expand("$V"),
            count => {
                let template = self.helpers[self.rng.usize(..count)].clone();
                self.expand(&template)
            }
        }
    }

    /// Declares a function, whose parameters are all that it names of the kernel's. Gives the template of a call.
    fn helper(&mut self) -> String {
        self.budget += 2;
        let scope = Scope { calls: self.scope.calls + 1, blocks: 1, ..Scope::default() };
        let body = self.within(scope, |this| this.statements(3) + &this.expand("return v0 + $V;\n"));
        let (named, mut parameters, mut arguments) = (draft::words(&body), vec![], vec![]);
        for Declaration { name, text, place } in self.declarations.iter().filter(|it| named.contains(&it.name)) {
            parameters.push(match place {
                Place::File => continue,
                Place::Parameter(_) => text.as_str(),
                Place::Kernel { parameter } => parameter,
            });
            arguments.push(match name.as_str() {
                "v0" | "v1" => "$V",
                "u0" | "u1" => "($U$bounded)",
                "f0" => "$F",
                _ => name,
            });
        }
        let is_kept = !self.features.has(Feature::ManyCalls) && !self.rng.one_in(4);
        let (attribute, name) =
            (if is_kept { "__attribute__((noinline)) " } else { "" }, format!("h{}", self.helpers.len()));
        let text = format!("{attribute}uint {name}({}) {{\n{body}}}", parameters.join(", "));
        let call = format!("{name}({})", arguments.join(", "));
        self.declarations.push(Declaration { name, text, place: Place::File });
        call
    }
}
