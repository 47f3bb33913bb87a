//! Fills the holes in templates. `$name` is a hole, and all that are written `$name#1` in one template are filled
//! alike. A hole is one of the kernel's constants, a symbol of the grammar, or a part of a statement.

use std::collections::HashMap;

use davit_tests::case::Buffer;
use fastrand::Rng;

use super::draft::Declaration;
use super::rules::{Rule, SYMBOLS, Symbol};
use super::statements::Scope;
use crate::dice::Dice;
use crate::features::Features;
use crate::marked::mark;

/// For each kernel, each rule's weight is multiplied by one of these.
const SWARM: [u32; 8] = [0, 0, 0, 1, 1, 1, 2, 5];
/// A rule with this weight is never left out.
const MAINSTAY: u32 = 8;
/// How much more often a rule is chosen for needing a feature in the focus.
const FOCUS: u32 = 3;

pub struct Expander {
    pub rng: Rng,
    pub features: Features,
    focus: Features,
    /// The factor of each rule that has been met, by its template.
    swarm: HashMap<&'static str, u32>,
    /// Holes that are filled alike in the whole kernel.
    constants: HashMap<&'static str, String>,
    /// Holes that are filled with any number below this.
    ranges: HashMap<&'static str, usize>,
    pub declarations: Vec<Declaration>,
    /// The statement that makes a declaration's last value part of the result, by its name.
    pub observations: Vec<(&'static str, String)>,
    pub buffers: Vec<Buffer>,
    pub scope: Scope,
    /// How many more levels the present expression may have.
    pub depth: u32,
    /// How many more statements the kernel may have.
    pub budget: usize,
    pub labels: usize,
    pub helpers: Vec<String>,
}

impl Expander {
    pub fn new(rng: Rng, features: Features, focus: Features) -> Self {
        let (swarm, constants, ranges, declarations, observations, buffers, scope, helpers) = Default::default();
        let (depth, budget, labels) = (0, 0, 0);
        Self {
            rng,
            features,
            focus,
            swarm,
            constants,
            ranges,
            declarations,
            observations,
            buffers,
            scope,
            depth,
            budget,
            labels,
            helpers,
        }
    }

    /// The value is a template too, and is expanded at each use.
    pub fn set(&mut self, constant: &'static str, value: impl ToString) {
        self.constants.insert(constant, value.to_string());
    }

    pub fn set_one_of(&mut self, constant: &'static str, values: &[&str]) {
        let value = self.rng.pick(values);
        self.set(constant, value);
    }

    pub fn set_range(&mut self, hole: &'static str, end: usize) {
        self.ranges.insert(hole, end);
    }

    pub fn expand(&mut self, template: &str) -> String {
        let (mut text, mut rest, mut bound) = (String::new(), template, HashMap::<&str, String>::new());
        while let Some((before, after)) = rest.split_once('$') {
            let name = &after[..after.find(|it: char| !it.is_ascii_alphabetic()).unwrap_or(after.len())];
            let is_bound = after[name.len()..].starts_with('#');
            let (hole, after) = after.split_at(name.len() + if is_bound { "#1".len() } else { 0 });
            let filling = bound.get(hole).cloned().unwrap_or_else(|| self.fill(name));
            text += before;
            text += &filling;
            bound.extend(is_bound.then_some((hole, filling)));
            rest = after;
        }
        text + rest
    }

    fn fill(&mut self, name: &str) -> String {
        if let Some(constant) = self.constants.get(name) {
            return self.expand(&constant.clone());
        }
        if let Some(&end) = self.ranges.get(name) {
            return self.rng.usize(..end).to_string();
        }
        match SYMBOLS.iter().copied().flatten().find(|symbol| symbol.name == name) {
            Some(symbol) => self.derive(symbol),
            None => self.fill_in_statement(name),
        }
    }

    fn derive(&mut self, symbol: &Symbol) -> String {
        let depth = self.depth;
        let branch = if depth > 0 && !self.rng.one_in(3) { self.choose(&[symbol.branches]) } else { None };
        self.depth = depth.saturating_sub(branch.is_some().into());
        let template = branch.or_else(|| self.choose(&[symbol.leaves])).unwrap_or(symbol.leaves[0].2);
        let text = self.expand(template);
        self.depth = depth;
        symbol.class.map(|class| mark(class, &text)).unwrap_or(text)
    }

    /// The template of one of the rules that this kernel may use, if there is any.
    pub fn choose(&mut self, tables: &[&'static [Rule]]) -> Option<&'static str> {
        let rules: Vec<&Rule> = tables.iter().copied().flatten().filter(|rule| self.features.has_all(rule.1)).collect();
        let weigh = |&&(weight, needs, template): &&Rule| {
            let swarm = *self.swarm.entry(template).or_insert_with(|| self.rng.pick(&SWARM));
            let weight = weight * if self.focus.has_any(needs) { FOCUS } else { 1 };
            weight * swarm.max((weight >= MAINSTAY).into())
        };
        let weights: Vec<u32> = rules.iter().map(weigh).collect();
        self.rng.weighted(&weights).map(|index| rules[index].2)
    }
}
