//! The entries for a function that can be stepped through: its scopes, the calls that were inlined, and their variables.

use std::collections::BTreeMap;

use davit_abi::debug::{FunctionMap, Owner, Steps, StopKind};
use davit_ir::notes::{Note, NoteId, Notes, Point, ScopeId, SourceScope};
use gimli::Register;
use gimli::constants::*;
use gimli::write::{AttributeValue as Value, Expression, FileId, Range, RangeList, Unit, UnitEntryId};
use rustc_hash::{FxHashMap, FxHashSet};

use super::frames::FRAME_POINTER;
use super::types::Types;
use super::{add, places, text};

/// A scope, in the call of this index.
type Node = (usize, ScopeId);

/// The instructions of a scope and of those within it.
#[derive(Default)]
struct Extent {
    ranges: Vec<std::ops::Range<u64>>,
    /// Where its call's first statement is, unless that was before a barrier.
    entry: Option<u64>,
}

pub struct Scopes<'a> {
    pub unit: &'a mut Unit,
    pub types: Types<'a>,
    pub notes: &'a Notes,
    pub steps: &'a Steps,
    pub files: &'a [FileId],
    /// Where the code starts.
    pub address: u64,
}

impl Scopes<'_> {
    fn variables(&self, call: usize) -> impl Iterator<Item = (NoteId, Option<ScopeId>)> + '_ {
        self.steps.calls[call].variables.iter().filter_map(|&(id, _)| match &self.notes.all[id] {
            Note::Variable(variable) => Some((id, variable.scope)),
            _ => None,
        })
    }

    /// The scope around one: in its own function, or else where that was called.
    fn parent(&self, (call, scope): Node) -> Option<Node> {
        match self.notes.scopes[scope] {
            SourceScope::Within(outer) => Some((call, outer)),
            SourceScope::Function { .. } => self.steps.calls[call].caller.map(|(caller, point)| (caller, point.scope)),
        }
    }

    /// Those of the program's own scope. Each is there once, however many functions mention it.
    pub fn add_program_variables(&mut self) {
        let mut seen = FxHashSet::default();
        for call in &self.steps.calls {
            for &(id, location) in &call.variables {
                if let Note::Variable(variable) = &self.notes.all[id]
                    && variable.scope.is_none()
                    && seen.insert(&variable.name)
                {
                    let attributes =
                        [(DW_AT_name, text(&variable.name)), (DW_AT_location, places::of_variable(location))];
                    let entry = add(self.unit, self.unit.root(), DW_TAG_variable, attributes);
                    self.types.assign(self.unit, entry, variable.ty);
                }
            }
        }
    }

    /// Fills in the entry of the machine function at `code`. `suffix` tells its region from the kernel's others.
    pub fn add_function(&mut self, function: UnitEntryId, map: &FunctionMap, code: std::ops::Range<u64>, suffix: &str) {
        let mut anchor = Expression::new();
        anchor.op_breg(Register(FRAME_POINTER), -i64::from(map.anchor));
        self.unit.get_mut(function).set(DW_AT_frame_base, Value::Exprloc(anchor));
        // A call's number is greater than its caller's, and a scope's than its parent's. So parents come first.
        let mut entries = FxHashMap::<Node, UnitEntryId>::default();
        for (node @ (call, scope), extent) in self.extents(map, code) {
            let parent = self.parent(node).map(|parent| entries[&parent]);
            let has_variables = self.variables(call).any(|(_, own)| own == Some(scope));
            let entry = match (&self.notes.scopes[scope], parent) {
                (SourceScope::Within(_), Some(parent)) if !has_variables => parent,
                (SourceScope::Within(_), Some(parent)) => self.add_extent(parent, DW_TAG_lexical_block, &extent),
                // A breakpoint on a function's name is not to stop again after each barrier in it.
                _ => self.add_call(parent.unwrap_or(function), call, &extent, extent.entry.map_or(suffix, |_| "")),
            };
            self.add_variables(entry, node);
            entries.insert(node, entry);
        }
    }

    fn extents(&self, map: &FunctionMap, code: std::ops::Range<u64>) -> BTreeMap<Node, Extent> {
        let mut extents = BTreeMap::<Node, Extent>::new();
        let ends = map.rows.iter().skip(1).map(|&(at, _)| code.start + u64::from(at)).chain([code.end]);
        for (&(at, owner), end) in map.rows.iter().zip(ends) {
            let (Owner::Stop(stop) | Owner::After(stop)) = owner else { continue };
            let (stop, start) = (self.steps.stops[stop], code.start + u64::from(at));
            for node in std::iter::successors(Some((stop.call, stop.point.scope)), |&node| self.parent(node)) {
                let Extent { ranges, entry } = extents.entry(node).or_default();
                let is_first = matches!(owner, Owner::Stop(_)) && stop.kind == StopKind::First && node.0 == stop.call;
                match ranges.last_mut() {
                    Some(last) if last.end == start && !is_first => last.end = end,
                    _ => ranges.push(start..end),
                }
                *entry = entry.or(is_first.then_some(start));
            }
        }
        extents
    }

    /// gdb enters a scope at the first of its ranges.
    fn add_extent(&mut self, parent: UnitEntryId, tag: DwTag, extent: &Extent) -> UnitEntryId {
        let mut ranges = extent.ranges.clone();
        ranges.sort_by_key(|range| Some(range.start) != extent.entry);
        let range = |it: &std::ops::Range<u64>| Range::OffsetPair {
            begin: it.start - self.address,
            end: it.end - self.address,
        };
        let ranges = self.unit.ranges.add(RangeList(ranges.iter().map(range).collect()));
        add(self.unit, parent, tag, [(DW_AT_ranges, Value::RangeListRef(ranges))])
    }

    /// `outer` is the machine function's own entry if the call was not inlined.
    fn add_call(&mut self, outer: UnitEntryId, call: usize, extent: &Extent, suffix: &str) -> UnitEntryId {
        let (function, caller) = (self.steps.calls[call].function, self.steps.calls[call].caller);
        let SourceScope::Function { ref name, span, result } = self.notes.scopes[function] else { return outer };
        let file = |file: u16| Value::FileIndex(self.files.get(usize::from(file)).copied());
        let mut attributes = vec![
            (DW_AT_name, text(&format!("{name}{suffix}"))),
            (DW_AT_decl_file, file(span.file)),
            (DW_AT_decl_line, Value::Udata(span.line.into())),
            (DW_AT_prototyped, Value::FlagPresent),
        ];
        let entry = match caller {
            Some((_, Point { span, .. })) => {
                attributes
                    .extend([(DW_AT_call_file, file(span.file)), (DW_AT_call_line, Value::Udata(span.line.into()))]);
                let entry = self.add_extent(outer, DW_TAG_inlined_subroutine, extent);
                // gdb looks for the names of inlined functions only among those that they say they are copies of.
                let declared = [attributes[0].clone(), (DW_AT_inline, Value::Inline(DW_INL_inlined))];
                let origin = add(self.unit, self.unit.root(), DW_TAG_subprogram, declared);
                attributes.push((DW_AT_abstract_origin, Value::UnitRef(origin)));
                entry
            }
            None => outer,
        };
        attributes.into_iter().for_each(|(attribute, value)| self.unit.get_mut(entry).set(attribute, value));
        if let Some(result) = result.filter(|_| caller.is_none() && self.steps.shows_results) {
            self.types.assign(self.unit, entry, result);
        }
        entry
    }

    fn add_variables(&mut self, parent: UnitEntryId, (call, scope): Node) {
        for &(id, location) in &self.steps.calls[call].variables {
            if let Note::Variable(variable) = &self.notes.all[id]
                && variable.scope == Some(scope)
            {
                let tag = if variable.is_parameter { DW_TAG_formal_parameter } else { DW_TAG_variable };
                let attributes = [(DW_AT_name, text(&variable.name)), (DW_AT_location, places::of_variable(location))];
                let entry = add(self.unit, parent, tag, attributes);
                self.types.assign(self.unit, entry, variable.ty);
            }
        }
    }
}
