//! The evaluator's memory. It follows Davit's guards, and finds races and reads of unset local memory.

use crate::evaluated::value::{Invalid, Ty, Value, read_lane};

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Use {
    Read,
    Write,
    Atomic,
}

/// Who makes an access, and when.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Actor {
    pub group: u16,
    /// How many barriers the group has passed.
    pub phase: u32,
    pub item: u16,
}

const SEVERAL: u16 = u16::MAX;

impl Actor {
    /// Whether no barrier orders this earlier access, which may stand for several, before that of `now`.
    fn races(self, now: Self) -> bool {
        self.group != now.group || self.phase == now.phase && self.item != now.item
    }

    fn merge(self, now: Self) -> Self {
        match self.races(now) {
            true => Self { group: if self.group == now.group { now.group } else { SEVERAL }, item: SEVERAL, ..now },
            false => now,
        }
    }
}

#[derive(Clone, Default)]
pub struct Object {
    pub bytes: Vec<u8>,
    /// For each byte of memory that work-items share, the last accesses of each [`Use`].
    history: Vec<[Option<Actor>; 3]>,
    is_shared: bool,
    starts_unset: bool,
}

impl Object {
    pub fn private(bytes: Vec<u8>) -> Self {
        Self { bytes, ..Self::default() }
    }

    pub fn shared(bytes: Vec<u8>, starts_unset: bool) -> Self {
        Self { bytes, history: Vec::new(), is_shared: true, starts_unset }
    }

    /// The bytes of one lane that are in range, and how many of the lane's come before them.
    fn lane(&mut self, offset: i128, size: usize, how: Use, actor: Actor) -> Result<(&mut [u8], usize), Invalid> {
        let [start, end] = [offset, offset + size as i128].map(|at| at.clamp(0, self.bytes.len() as i128) as usize);
        if start == end {
            return Ok((&mut [], 0));
        }
        if self.is_shared {
            self.history.resize(self.history.len().max(end), [None; 3]);
            for history in &mut self.history[start..end] {
                let mut others =
                    [Use::Read, Use::Write, Use::Atomic].into_iter().filter(|&it| it != how || it == Use::Write);
                if others.any(|other| history[other as usize].is_some_and(|earlier| earlier.races(actor))) {
                    return Err("a race");
                }
                if self.starts_unset && how != Use::Write && history[Use::Write as usize].is_none() {
                    return Err("a read of unset memory");
                }
                history[how as usize] = Some(history[how as usize].map_or(actor, |earlier| earlier.merge(actor)));
            }
        }
        Ok((&mut self.bytes[start..end], (start as i128 - offset) as usize))
    }

    /// Bytes out of range read as zero.
    pub fn load(&mut self, offset: i128, ty: Ty, how: Use, actor: Actor) -> Result<Value, Invalid> {
        let (mut value, size) = (Value::default(), ty.elem.bytes());
        for (index, lane) in value[..ty.lanes].iter_mut().enumerate() {
            let (bytes, skipped) = self.lane(offset + (index * size) as i128, size, how, actor)?;
            *lane = read_lane(bytes) << (8 * skipped);
        }
        Ok(value)
    }

    /// Bytes out of range are dropped.
    pub fn store(&mut self, offset: i128, ty: Ty, value: &Value, how: Use, actor: Actor) -> Result<(), Invalid> {
        let size = ty.elem.bytes();
        for (index, lane) in value[..ty.lanes].iter().enumerate() {
            let (bytes, skipped) = self.lane(offset + (index * size) as i128, size, how, actor)?;
            bytes.copy_from_slice(&lane.to_le_bytes()[skipped..][..bytes.len()]);
        }
        Ok(())
    }
}
