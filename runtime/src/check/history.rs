//! What commands have done to an allocation: which bytes they initialised, what is mapped, and who used what.

use std::cell::RefCell;
use std::collections::VecDeque;
use std::ops::Range;
use std::sync::Arc;

use davit_exec::{Bitmap, Region, Unset};
use parking_lot::Mutex;

use super::order::Tick;
use super::{Check, Finding, Turn, checks};
use crate::memory::{Block, Memory};
use crate::{Result, error};

/// How many uses of an allocation are remembered, of those that no later one has made needless.
const MOST_USES: usize = 4096;
/// How many of the latest a new use is tried for standing in for.
const RECENT_USES: usize = 64;
/// Their bitmaps may take a quarter of the allocation's size, and this.
const SPARE_BITMAP_BYTES: usize = 4 << 20;

thread_local! {
    static RUNNING: RefCell<Option<Arc<Turn>>> = const { RefCell::new(None) };
}

impl Turn {
    /// That of the command which this thread is running.
    pub fn running() -> Option<Arc<Self>> {
        RUNNING.with_borrow(Clone::clone)
    }

    /// Runs the command that has this turn.
    pub fn take<T>(self: &Arc<Self>, command: impl FnOnce() -> T) -> T {
        let outer = RUNNING.replace(Some(self.clone()));
        let outcome = command();
        RUNNING.set(outer);
        outcome
    }
}

/// A command's use of some bytes.
pub(super) struct Use {
    pub block: Block,
    /// Which of the block's bytes a kernel has touched, unless it is all.
    pub only: Option<Arc<Bitmap>>,
    pub writes: bool,
    /// Such as `kernel "blur"`.
    pub user: String,
}

fn span(block: &Block) -> Range<u64> {
    block.address() as u64..(block.address() + block.shape().span()) as u64
}

/// The addresses of a block, without its gaps.
fn runs(block: &Block) -> impl Iterator<Item = Range<u64>> {
    block.runs_to(block, 0..block.shape().bytes()).map(|(start, _, bytes)| start as u64..(start + bytes) as u64)
}

impl Use {
    fn meets_block(&self, block: &Block) -> bool {
        self.block.overlaps(block) && self.only.as_ref().is_none_or(|only| runs(block).any(|run| only.has_any(run)))
    }

    /// Whether they share a byte.
    fn meets(&self, other: &Self) -> bool {
        match (&self.only, &other.only) {
            (_, None) => self.meets_block(&other.block),
            (None, _) => other.meets_block(&self.block),
            (Some(own), Some(theirs)) => self.block.overlaps(&other.block) && own.meets(theirs, span(&self.block)),
        }
    }

    /// Whether it plainly has every byte of `other`.
    fn covers(&self, other: &Self) -> bool {
        self.block.covers(&other.block)
            && match (&self.only, &other.only) {
                (None, _) => true,
                (Some(own), None) => own.has_all(span(&other.block)),
                (Some(own), Some(theirs)) => own.covers(theirs, span(&other.block)),
            }
    }

    fn bitmap_bytes(&self) -> usize {
        self.only.as_ref().map_or(0, |only| only.bytes())
    }
}

/// The uses that a later command may have no order with, oldest first.
#[derive(Default)]
struct Uses {
    all: VecDeque<(Use, Tick)>,
    bitmap_bytes: usize,
}

impl Uses {
    /// Forgets those that `own` follows and stands in for, and the oldest if there is no room.
    fn add(&mut self, own: Use, tick: Tick, follows: impl Fn(Tick) -> bool, room: usize) {
        for index in (self.all.len().saturating_sub(RECENT_USES)..self.all.len()).rev() {
            let (other, tick) = &self.all[index];
            if follows(*tick) && own.writes >= other.writes && own.covers(other) {
                self.bitmap_bytes -= other.bitmap_bytes();
                self.all.remove(index);
            }
        }
        self.bitmap_bytes += own.bitmap_bytes();
        self.all.push_back((own, tick));
        while self.all.len() > MOST_USES || self.bitmap_bytes > room {
            self.bitmap_bytes -= self.all.pop_front().map_or(0, |(oldest, _)| oldest.bitmap_bytes());
        }
    }
}

pub(crate) struct AccessHistory {
    unset: Option<Arc<Unset>>,
    uses: Mutex<Uses>,
    maps: Mutex<Vec<(Block, bool)>>,
}

impl AccessHistory {
    /// `None` with no checks.
    pub fn new(region: Region, starts_unset: bool) -> Result<Option<Box<Self>>> {
        if !checks().any() {
            return Ok(None);
        }
        let unset = checks().has(Check::Uninitialised).then(|| Unset::new(region, starts_unset));
        let unset =
            unset.transpose().map_err(|_| error!(CL_OUT_OF_HOST_MEMORY, "there is no memory for the checks"))?;
        Ok(Some(Box::new(Self { unset: unset.map(Arc::new), uses: Mutex::default(), maps: Mutex::default() })))
    }
}

fn verb(writes: bool) -> &'static str {
    if writes { "writes" } else { "reads" }
}

impl Memory {
    /// A graphics API fills its objects out of our sight.
    pub(super) fn unset(&self) -> Option<&Arc<Unset>> {
        match &self.parent {
            Some(parent) => parent.unset(),
            None => self.storage.history.as_ref()?.unset.as_ref().filter(|_| self.shared.is_none()),
        }
    }

    /// For code that may write the object unseen.
    pub fn assume_initialised(&self) {
        self.unset().into_iter().for_each(|unset| unset.fill(self.address as u64, self.bytes as u64, false));
    }

    /// Such as `bytes 0 to 63 of a buffer of 64 bytes`.
    fn name_range(&self, Use { block, only, .. }: &Use) -> String {
        let (first, noun) =
            (block.address() - self.address, if self.image.is_some() { "an image" } else { "a buffer" });
        let some = if only.is_some() { "some of " } else { "" };
        format!("{some}bytes {first} to {} of {noun} of {} bytes", first + block.shape().span() - 1, self.bytes)
    }

    /// Whether only a queue that does not exist yet could have a command on it that has no order with the running one.
    pub(super) fn has_no_rival_in_sight(&self) -> bool {
        let Some(history) = &self.storage.history else { return true };
        let follows = RUNNING.with_borrow(|turn| turn.as_ref().map(|turn| turn.follows()));
        self.context.has_one_order()
            && history.maps.lock().is_empty()
            && follows.is_none_or(|follows| history.uses.lock().all.iter().all(|&(_, tick)| follows(tick)))
    }

    /// Notes a use by the running command, and reports any that it has no order with.
    pub(super) fn note_use(&self, own: Use) {
        let (Some(history), Some(turn)) = (&self.storage.history, Turn::running()) else { return };
        if own.block.shape().span() == 0 {
            return;
        }
        let (mut uses, follows) = (history.uses.lock(), turn.follows());
        let clashes =
            |(other, tick): &&(Use, Tick)| (own.writes || other.writes) && !follows(*tick) && own.meets(other);
        let finding = uses.all.iter().rfind(clashes).map(|(other, _)| {
            let (own_verb, range, other_verb) = (verb(own.writes), self.name_range(&own), verb(other.writes));
            let message = format!(
                "{} {own_verb} {range}, which {} {other_verb} too, and no queue, event or wait orders them",
                own.user, other.user
            );
            let users = [(&own.user).min(&other.user), (&own.user).max(&other.user)];
            Finding::of_host(Check::Order, format!("{users:?}"), message)
        });
        uses.add(own, turn.tick(), follows, self.storage.bytes / 4 + SPARE_BITMAP_BYTES);
        drop(uses);
        finding.into_iter().for_each(|finding| finding.publish(Some(&self.context), [0; 3]));
    }

    /// A kernel may read what is mapped for reading, and do nothing else with what is mapped.
    pub(super) fn check_unmapped(&self, own: &Use, argument: &str) {
        let Some(history) = self.storage.history.as_ref().filter(|_| checks().has(Check::Mapped)) else { return };
        let clashes = |(block, writes): &&(Block, bool)| (own.writes || *writes) && own.meets_block(block);
        let Some(writes) = history.maps.lock().iter().find(clashes).map(|(_, writes)| *writes) else { return };
        let (user, range, purpose) = (&own.user, self.name_range(own), if writes { "writing" } else { "reading" });
        let message =
            format!("{user} {} {range}, its {argument}, while that is mapped for {purpose}", verb(own.writes));
        Finding::of_host(Check::Mapped, format!("{user} {argument}"), message).publish(Some(&self.context), [0; 3]);
    }
}

fn note_block(block: &Block, writes: bool, user: &str) {
    block
        .memory()
        .into_iter()
        .for_each(|it| it.note_use(Use { block: block.unheld(), only: None, writes, user: user.into() }));
}

/// A copy, or with no source a fill.
pub(crate) fn note_transfer(from: Option<&Block>, to: &Block) {
    let user = match (from.map(|from| from.memory().is_some()), to.memory().is_some()) {
        (None, _) => "a fill command",
        (Some(false), _) => "a write command",
        (_, false) => "a read command",
        _ => "a copy command",
    };
    from.into_iter().for_each(|from| note_block(from, false, user));
    note_block(to, true, user);
    initialise(to, from);
}

fn initialise(to: &Block, from: Option<&Block>) {
    let Some(unset) = to.memory().and_then(Memory::unset) else { return };
    let source = from.and_then(|from| from.memory()?.unset());
    for (start, target, bytes) in from.unwrap_or(to).runs_to(to, 0..to.shape().bytes()) {
        match source {
            Some(source) => unset.copy(target as u64, source, start as u64, bytes as u64),
            None => unset.fill(target as u64, bytes as u64, false),
        }
    }
}

/// What the host does with a mapping is out of sight, so one for writing counts as written.
pub(crate) fn note_map(block: &Block, writes: bool) {
    let Some(history) = block.memory().and_then(|memory| memory.storage.history.as_ref()) else { return };
    history.maps.lock().push((block.unheld(), writes));
    note_block(block, writes, "a map command");
    if writes {
        initialise(block, None);
    }
}

pub(crate) fn note_unmap(block: &Block, writes: bool) {
    let Some(history) = block.memory().and_then(|memory| memory.storage.history.as_ref()) else { return };
    let mut maps = history.maps.lock();
    if let Some(index) = maps.iter().position(|it| it.1 == writes && it.0.covers(block) && block.covers(&it.0)) {
        maps.swap_remove(index);
    }
    drop(maps);
    note_block(block, writes, "an unmap command");
}
