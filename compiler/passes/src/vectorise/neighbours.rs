//! Joins a work-item's accesses to neighbouring elements, such as the fields of a struct, into one access of a vector.
//! Where lanes lie apart, that takes one test and a few shuffles in place of a gather for each element.

use cranelift_entity::SecondaryMap;
use davit_ir::*;
use smallvec::SmallVec;

use crate::analysis::address::trailing_zeros;
use crate::analysis::alias::Aliasing;
use crate::analysis::restart::Restarts;
use crate::builder::Builder;
use crate::fold::{binary_of, extension, number, scaled, with_number};
use crate::optimise::prove::moved_type;
use crate::optimise::simplify::rewrite_all;

/// The most groups that are open at once, which keeps the search linear.
const MOST_OPEN: usize = 24;
/// The most bytes that a joined load skips, and that a joined access spans.
const GAP: i64 = 8;
const LONGEST: i64 = 64;

/// A value, whether it is extended and with its sign, and its factor.
type Term = (Value, Option<bool>, i64);

/// An access whose offset is a sum of terms and `start`.
#[derive(Clone)]
struct Member {
    value: Value,
    terms: SmallVec<[Term; 3]>,
    start: i64,
    end: i64,
    /// How many effects come before it in its block.
    effects: usize,
    /// Its place in its block.
    position: usize,
    /// Its unsigned index and that index's factor, if it is taken as signed.
    signed_index: Option<(Value, i64, i64)>,
}

impl Member {
    fn overlaps(&self, start: i64, end: i64) -> bool {
        self.start < end && start < self.end
    }
}

/// Accesses of one kind with the same terms, which nothing between them keeps apart.
struct Group {
    access: Access,
    members: Vec<Member>,
    /// What has been stored since the first load, at the same terms.
    stored: Vec<(i64, i64)>,
}

/// Members in order of address.
pub struct Run(Vec<Member>);

impl Run {
    pub fn first(&self) -> Value {
        self.0[0].value
    }
}

/// Finds the runs of accesses that could be joined. `small` is that of the variant. A stray store must be reported at
/// its own line, so stores from several lines join only where a fast body's `restarts` leave that to the general body.
pub fn find(f: &Function, blocks: &[Block], aliasing: &Aliasing, small: bool, restarts: Option<&Restarts>) -> Vec<Run> {
    let mut closed = vec![];
    for &block in blocks {
        let (mut open, mut effects) = (Vec::<Group>::new(), 0);
        for (position, &value) in f[block].insts.iter().enumerate() {
            match f[value].op {
                Op::Guarded(access @ Access { kind: AccessKind::Load | AccessKind::Store, volatile: false, .. }) => {
                    let member = Member { effects, position, ..locate(f, value, small) };
                    closed.extend(open.extract_if(.., |group| !group.outlasts(f, access, &member, aliasing)));
                    closed.extend((open.len() >= MOST_OPEN).then(|| open.remove(0)));
                    admit(f, &mut open, access, member);
                }
                op if op.has_effect() => closed.append(&mut open),
                _ => {}
            }
            effects += usize::from(f[value].op.has_effect());
        }
        closed.append(&mut open);
    }
    closed.into_iter().filter(|group| group.members.len() > 1).flat_map(|group| group.runs(f, restarts)).collect()
}

fn admit(f: &Function, open: &mut Vec<Group>, access: Access, member: Member) {
    if matches!(access.origin, Origin::Slot(_) | Origin::Saved | Origin::Unknown) {
        return;
    }
    match open.iter_mut().find(|group| group.suits(f, access, &member)) {
        Some(group) => group.members.push(member),
        None => open.push(Group { access, members: vec![member], stored: vec![] }),
    }
}

impl Group {
    fn shares_terms(&self, f: &Function, member: &Member) -> bool {
        let first = &self.members[0];
        first.terms == member.terms && f[first.value].args[0] == f[member.value].args[0]
    }

    fn suits(&self, f: &Function, access: Access, member: &Member) -> bool {
        let same_bounds = f[self.members[0].value].args[2..4] == f[member.value].args[2..4];
        (self.access.kind, self.access.grain) == (access.kind, access.grain)
            && same_bounds
            && self.shares_terms(f, member)
    }

    /// Whether loads may still move up past this access, or stores down.
    fn outlasts(&mut self, f: &Function, access: Access, member: &Member, aliasing: &Aliasing) -> bool {
        match (self.access.kind, access.kind) {
            (AccessKind::Load, AccessKind::Load) => {
                !self.suits(f, access, member) || !self.stored.iter().any(|&(start, end)| member.overlaps(start, end))
            }
            _ if !aliasing.may_overlap(self.access.origin, access.origin) => true,
            _ if !self.shares_terms(f, member) || self.members.len() + self.stored.len() > 64 => false,
            (AccessKind::Load, _) => {
                self.stored.push((member.start, member.end));
                true
            }
            _ => !self.members.iter().any(|it| it.overlaps(member.start, member.end)),
        }
    }

    fn runs(mut self, f: &Function, restarts: Option<&Restarts>) -> Vec<Run> {
        let (grain, is_load) = (i64::from(self.access.grain), self.access.kind == AccessKind::Load);
        self.members.sort_by_key(|member| member.start);
        let mut runs = Vec::<Run>::new();
        for member in self.members {
            let continues = |Run(run): &&mut Run| {
                let (length, gap) = (member.end - run[0].start, member.start - run[run.len() - 1].end);
                (0..=if is_load { GAP } else { 0 }).contains(&gap)
                    && gap % grain == 0
                    && length <= LONGEST.min(16 * grain)
            };
            match runs.last_mut().filter(continues) {
                Some(run) => run.0.push(member),
                None => runs.push(Run(vec![member])),
            }
        }
        let keeps_its_line = |run: &[Member]| {
            let line = |member: &Member| (f[member.value].span.file, f[member.value].span.line);
            let first = run.iter().min_by_key(|member| member.position).expect("a run has members");
            let is_unbroken = run.iter().all(|member| member.effects < first.effects + run.len());
            run.iter().all(|member| line(member) == line(first))
                || is_unbroken && restarts.is_some_and(|restarts| restarts.allowed(first.value))
        };
        runs.retain(|Run(run)| run.len() > 1 && (is_load || keeps_its_line(run)));
        runs
    }
}

/// Takes an offset apart. In a small allocation, an index is out of range wherever adding to it could wrap.
fn locate(f: &Function, value: Value, small: bool) -> Member {
    let (mut pending, mut terms, mut start) = (vec![(f[value].args[1], 1i64)], SmallVec::<[Term; 3]>::new(), 0i64);
    let is_near = |it: i64| it.unsigned_abs() < 1 << 20;
    for step in 0.. {
        let Some((part, factor)) = pending.pop() else { break };
        match (number(f, part), binary_of(f, part, Binary::Add), scaled(f, part)) {
            (Some(constant), ..) if is_near(constant) => start += constant * factor,
            (_, Some((x, y)), _) if step < 16 => pending.extend([(x, factor), (y, factor)]),
            (.., Some((x, by @ 1..0x10_0000))) if is_near(by * factor) => pending.push((x, by * factor)),
            _ => terms.push((part, None, factor)),
        }
    }
    let (is_alone, outside, mut signed_index) = (terms.len() == 1, start, None);
    for (part, signed, factor) in terms.iter_mut().filter(|_| small) {
        let Some((cast, index)) = extension(f, *part).filter(|&(_, index)| f.ty(index) == Type::I32) else { continue };
        let (inner, added) = with_number(f, index, Binary::Add).filter(|it| is_near(it.1)).unwrap_or((index, 0));
        // By itself, an index with its top bit set is out of range, whichever way it is extended.
        let is_either = cast == Cast::Zext && is_alone && (0..*factor).contains(&outside);
        signed_index = signed_index.or(is_either.then_some((index, *factor, outside)));
        if cast == Cast::Sext || is_either || added >> trailing_zeros(f, inner, 4).min(31) == 0 {
            (*part, *signed, start) = (inner, Some(cast == Cast::Sext || is_either), start + added * *factor);
        }
    }
    terms.sort_unstable();
    let end = start + i64::from(moved_type(f, value).bytes());
    Member { value, terms, start, end, effects: 0, position: 0, signed_index }
}

/// Makes each run one access: where its first load was, or its last store.
pub fn join(f: &mut Function, runs: &[Run]) {
    let mut places = SecondaryMap::<Value, Option<(usize, usize)>>::new();
    for (number, Run(run)) in runs.iter().enumerate() {
        run.iter().enumerate().for_each(|(index, member)| places[member.value] = Some((number, index)));
    }
    let mut loaded = vec![None; runs.len()];
    let mut met = vec![0; runs.len()];
    let mut now = SecondaryMap::<Value, Option<Value>>::new();
    rewrite_all(f, true, |b, value, args| {
        let Some((number, index)) = places[value] else { return *now[value].insert(b.re_emit(value, args)) };
        let (Run(run), ty) = (&runs[number], moved_type(b.f, value));
        let (elem, start) = (moved_type(b.f, run[0].value).elem, run[0].start);
        let lane = |at: i64| ((at - start) / i64::from(elem.bytes())) as u8;
        b.f[value].args.copy_from_slice(args);
        met[number] += 1;
        let access = |b: &mut Builder, ty: Type, stored: Option<Value>| {
            let member = &run[index];
            let offset = member.signed_index.map_or(args[1], |(index, factor, outside)| {
                let (index, outside) = (b.resize(Cast::Sext, now[index].unwrap_or(index), Scalar::I64), b.i64(outside));
                b.add_scaled(outside, index, factor)
            });
            let mut operands =
                Args::from_buf([args[0], b.with(Binary::Add, offset, start - member.start), args[2], args[3]]);
            operands.extend(stored);
            let Op::Guarded(access) = b.f[value].op else { unreachable!("a member is an access") };
            let proven = run.iter().all(|it| matches!(b.f[it.value].op, Op::Guarded(Access { proven: true, .. })));
            b.emit(Op::Guarded(Access { proven, ..access }), ty, &operands)
        };
        if args.len() == 4 {
            let whole = Type::new(elem, lane(run[run.len() - 1].end));
            let whole = *loaded[number].get_or_insert_with(|| access(b, whole, None));
            let parts: Args = (lane(run[index].start)..lane(run[index].end)).map(|at| b.extract(whole, at)).collect();
            let built = b.build(&parts);
            return *now[value].insert(b.bitcast(built, ty));
        }
        if met[number] == run.len() {
            let mut parts = vec![];
            for member in run {
                let stored = b.f[member.value].args[4];
                let stored = b.bitcast(stored, b.ty(stored).with_elem(elem));
                parts.extend((0..b.ty(stored).lanes).map(|at| b.extract(stored, at)));
            }
            let whole = b.build(&parts);
            access(b, Type::VOID, Some(whole));
        }
        value
    });
}
