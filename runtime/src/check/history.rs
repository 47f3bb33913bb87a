//! What commands have done to an allocation: which bytes they initialised, what is mapped, and who used what.

use std::cell::RefCell;
use std::sync::Arc;

use davit_exec::{Region, Unset};
use parking_lot::Mutex;

use super::order::Tick;
use super::{Check, Finding, Turn, checks};
use crate::memory::{Block, Memory};
use crate::{Result, error};

/// How many recent uses of an allocation are remembered.
const MOST_USES: usize = 64;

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
    pub writes: bool,
    /// Such as `kernel "blur"`.
    pub user: String,
}

pub(crate) struct AccessHistory {
    unset: Option<Arc<Unset>>,
    uses: Mutex<Vec<(Use, Tick)>>,
    maps: Mutex<Vec<(Block, bool)>>,
}

impl AccessHistory {
    /// `None` with no checks. `starts_unset` is `None` for an image, whose pixels always count as initialised.
    pub fn new(region: Region, starts_unset: Option<bool>) -> Result<Option<Box<Self>>> {
        if !checks().any() {
            return Ok(None);
        }
        let unset = starts_unset.filter(|_| checks().has(Check::Uninitialised)).map(|it| Unset::new(region, it));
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
    fn name_range(&self, block: &Block) -> String {
        let (first, noun) =
            (block.address() - self.address, if self.image.is_some() { "an image" } else { "a buffer" });
        format!("bytes {first} to {} of {noun} of {} bytes", first + block.shape().span() - 1, self.bytes)
    }

    /// Notes a use by the running command, and reports any that it has no order with.
    pub(super) fn note_use(&self, own: Use) {
        let (Some(history), Some(turn)) = (&self.storage.history, Turn::running()) else { return };
        if own.block.shape().span() == 0 {
            return;
        }
        let mut uses = history.uses.lock();
        let clashes = |(other, tick): &&(Use, Tick)| {
            (own.writes || other.writes) && !turn.is_after(*tick) && own.block.overlaps(&other.block)
        };
        let finding = uses.iter().rfind(clashes).map(|(other, _)| {
            let (own_verb, range, other_verb) = (verb(own.writes), self.name_range(&own.block), verb(other.writes));
            let message = format!(
                "{} {own_verb} {range}, which {} {other_verb} too, and no queue, event or wait orders them",
                own.user, other.user
            );
            let users = [(&own.user).min(&other.user), (&own.user).max(&other.user)];
            Finding::of_host(Check::Order, format!("{users:?}"), message)
        });
        uses.retain(|(other, tick)| {
            !(turn.is_after(*tick) && own.writes >= other.writes && own.block.covers(&other.block))
        });
        if uses.len() == MOST_USES {
            uses.remove(0);
        }
        uses.push((own, turn.tick()));
        drop(uses);
        finding.into_iter().for_each(|finding| finding.publish(Some(&self.context), [0; 3]));
    }

    /// A kernel may read what is mapped for reading, and do nothing else with what is mapped.
    pub(super) fn check_unmapped(&self, own: &Use, argument: &str) {
        let Some(history) = self.storage.history.as_ref().filter(|_| checks().has(Check::Mapped)) else { return };
        let clashes = |(block, writes): &&(Block, bool)| (own.writes || *writes) && own.block.overlaps(block);
        let Some(writes) = history.maps.lock().iter().find(clashes).map(|(_, writes)| *writes) else { return };
        let (user, range, purpose) =
            (&own.user, self.name_range(&own.block), if writes { "writing" } else { "reading" });
        let message =
            format!("{user} {} {range}, its {argument}, while that is mapped for {purpose}", verb(own.writes));
        Finding::of_host(Check::Mapped, format!("{user} {argument}"), message).publish(Some(&self.context), [0; 3]);
    }
}

fn note_block(block: &Block, writes: bool, user: &str) {
    block.memory().into_iter().for_each(|it| it.note_use(Use { block: block.unheld(), writes, user: user.into() }));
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
