//! The launches that compete for a device's helpers, so that those can leave one for another of a higher priority.
//!
//! Nothing is listed until the device has a queue with a priority. Till then a piece of a launch pays one load of a line
//! that nobody writes.

use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicU8};
use std::sync::{Arc, Mutex};

use super::Level;
use super::spread::Spread;
use crate::host::thread::lock;

#[derive(Default)]
pub(super) struct Contest {
    is_open: AtomicBool,
    /// The highest [`Level`] among the launches, or the lowest that there is.
    highest: AtomicU8,
    /// Those that may have unclaimed pieces, oldest first. One of the lowest priority takes from none, so it is left out.
    launches: Mutex<Vec<Arc<Spread>>>,
}

impl Contest {
    /// Notes a priority that some launch has or will have.
    pub fn expect(&self, priority: Level) {
        if priority != Level::Medium && !self.is_open.load(Relaxed) {
            self.is_open.store(true, Relaxed);
        }
    }

    pub fn enter(&self, launch: &Arc<Spread>) {
        self.expect(launch.priority());
        self.change(launch, |launches| launches.push(launch.clone()));
    }

    pub fn leave(&self, launch: &Arc<Spread>) {
        self.change(launch, |launches| launches.retain(|other| !Arc::ptr_eq(other, launch)));
    }

    fn change(&self, launch: &Spread, change: impl FnOnce(&mut Vec<Arc<Spread>>)) {
        if self.is_open.load(Relaxed) && launch.priority() > Level::Low {
            let mut launches = lock(&self.launches);
            change(&mut launches);
            let highest = launches.iter().map(|launch| launch.priority()).max();
            self.highest.store(highest.unwrap_or(Level::Low) as u8, Relaxed);
        }
    }

    /// The oldest of the highest launches that are above a priority and have a use for a seat.
    #[inline]
    pub fn above(&self, priority: Level, seat: usize) -> Option<Arc<Spread>> {
        if self.highest.load(Relaxed) <= priority as u8 {
            return None;
        }
        let launches = lock(&self.launches);
        let rivals = launches.iter().filter(|launch| launch.priority() > priority && launch.wants(seat));
        rivals.rev().max_by_key(|launch| launch.priority()).cloned()
    }
}
