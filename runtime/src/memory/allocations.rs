//! Finds the allocation that a stored pointer points into: SVM, a buffer, or a program's constants and variables.
//!
//! A running kernel asks when it meets an address, so a launch costs the same however many allocations there are.

use std::any::Any;
use std::collections::BTreeMap;
use std::sync::{Arc, Weak};

use davit_exec::{Allocation, Allocations, Region};
use parking_lot::RwLock;

use super::{Storage, SystemMemory};
use crate::context::Context;

type Holder = Weak<dyn Any + Send + Sync>;
/// An address, and a serial number that tells apart the buffers that wrap the same memory.
type Key = (u64, u64);

/// Whose memory an allocation is.
#[derive(Clone, Copy)]
pub(crate) enum Owner {
    /// It overlaps no other of the driver's.
    Driver,
    /// It may overlap any other.
    Application,
}

/// A context's buffers and program data, by address.
#[derive(Default)]
pub(crate) struct AddressMap(RwLock<Entries>);

#[derive(Default)]
struct Entries {
    /// A table for each [`Owner`].
    tables: [BTreeMap<Key, (Region, Holder)>; 2],
    last_serial: u64,
    /// No allocation of the application's has more bytes, which bounds the search among them.
    longest_of_application: u64,
}

/// Keeps an allocation in the map. It must be dropped before the memory is freed.
pub(crate) struct Registration {
    map: Arc<AddressMap>,
    owner: Owner,
    key: Key,
}

impl Drop for Registration {
    fn drop(&mut self) {
        self.map.0.write().tables[self.owner as usize].remove(&self.key);
    }
}

fn upgrade((region, holder): &(Region, Holder)) -> Option<Allocation> {
    Some(Allocation { region: *region, holder: holder.upgrade()? })
}

impl Entries {
    fn at(&self, address: u64) -> impl Iterator<Item = Allocation> {
        let before = |owner: Owner| self.tables[owner as usize].range(..=(address, u64::MAX)).rev().map(|it| it.1);
        let distance = move |region: &Region| address - region.address;
        let wrapped = before(Owner::Application).take_while(move |it| distance(&it.0) < self.longest_of_application);
        let candidates = before(Owner::Driver).take(1).chain(wrapped);
        candidates.filter(move |(region, _)| distance(region) < region.bytes).filter_map(upgrade)
    }
}

impl AddressMap {
    /// `region` must be valid while `holder` lives.
    pub fn register(self: &Arc<Self>, region: Region, owner: Owner, holder: Holder) -> Registration {
        let mut entries = self.0.write();
        entries.last_serial += 1;
        let key = (region.address, entries.last_serial);
        entries.tables[owner as usize].insert(key, (region, holder));
        if let Owner::Application = owner {
            entries.longest_of_application = entries.longest_of_application.max(region.bytes);
        }
        Registration { map: self.clone(), owner, key }
    }

    fn find(&self, address: u64) -> Option<Allocation> {
        self.0.read().at(address).next()
    }

    /// Every allocation that holds an address.
    pub fn all_at(&self, address: u64) -> Vec<Allocation> {
        self.0.read().at(address).collect()
    }

    fn all(&self) -> Vec<Allocation> {
        self.0.read().tables.iter().flat_map(BTreeMap::values).filter_map(upgrade).collect()
    }
}

/// A context's memory, as one launch that follows stored pointers sees it: all that is live, and the SVM that has been
/// freed since the launch was enqueued.
pub(crate) struct Follower {
    context: Arc<Context>,
    number: u64,
    /// If it may follow pointers into the system's memory too.
    system: Option<SystemMemory>,
}

impl Follower {
    pub fn new(context: &Arc<Context>, reaches_system: bool) -> Arc<Self> {
        let system = reaches_system.then(SystemMemory::default);
        Arc::new(Self { context: context.clone(), number: context.svm.add_follower(), system })
    }

    /// All of the context's that [`Allocations::find`] could give now.
    pub fn all(&self) -> Vec<Allocation> {
        let shared = self.context.svm.all_seen_by(self.number).into_iter().map(of_shared);
        shared.chain(self.context.address_map.all()).collect()
    }
}

fn of_shared(storage: Arc<Storage>) -> Allocation {
    Allocation { region: storage.region(), holder: storage }
}

impl Allocations for Follower {
    fn find(&self, address: u64) -> Option<Allocation> {
        let shared = self.context.svm.seen_by(self.number, address as usize);
        shared.map(of_shared).or_else(|| self.context.address_map.find(address)).or_else(|| {
            let system = self.system.as_ref().filter(|_| self.context.svm.is_of_system(address as usize))?;
            Some(Allocation { region: system.find(address as usize)?, holder: Arc::new(()) })
        })
    }
}

impl Drop for Follower {
    fn drop(&mut self) {
        self.context.svm.end_follower(self.number);
    }
}

/// What is live, for the strings of `printf` in a launch that follows no other pointer.
impl Allocations for Context {
    fn find(&self, address: u64) -> Option<Allocation> {
        self.svm.containing(address as usize).map(of_shared).or_else(|| self.address_map.find(address))
    }
}
