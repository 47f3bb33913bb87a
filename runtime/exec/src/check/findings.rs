//! The bugs that a launch has shown, each place once.

use std::collections::BTreeMap;

use davit_abi::Check;
use davit_ir::Span;

/// A bug at one place in a kernel.
#[derive(Clone, Debug)]
pub struct Finding {
    pub check: Check,
    pub span: Span,
    /// The other access of a race.
    pub other: Option<Span>,
    /// What the first work-item to show it did.
    pub message: String,
    pub notes: Vec<(Span, String)>,
    pub global_id: [u64; 3],
    pub count: u64,
}

type Spot = (u16, u32, u16);

/// Each with the group that showed it.
#[derive(Default)]
pub struct Findings(BTreeMap<([Spot; 2], Check), (u64, Finding)>);

/// A race is the same whichever of its accesses came first.
fn place(check: Check, span: Span, other: Option<Span>) -> ([Spot; 2], Check) {
    let mut spots = [span, other.unwrap_or(span)].map(|span| (span.file, span.line, span.column));
    spots.sort();
    (spots, check)
}

impl Findings {
    /// Counts a bug if its place is known, and tells whether it was.
    pub fn count(&mut self, check: Check, span: Span, other: Option<Span>) -> bool {
        self.0.get_mut(&place(check, span, other)).map(|(_, finding)| finding.count += 1).is_some()
    }

    /// The lowest group speaks for a place, whichever thread ran it.
    pub fn add(&mut self, group: u64, mut finding: Finding) {
        let place = place(finding.check, finding.span, finding.other);
        match self.0.get_mut(&place) {
            Some((first, known)) if *first <= group => known.count += finding.count,
            known => {
                finding.count += known.map_or(0, |(_, known)| known.count);
                self.0.insert(place, (group, finding));
            }
        }
    }

    pub fn merge(&mut self, other: Self) {
        other.0.into_values().for_each(|(group, finding)| self.add(group, finding));
    }

    pub fn into_sorted(self) -> Vec<Finding> {
        self.0.into_values().map(|(_, finding)| finding).collect()
    }
}
