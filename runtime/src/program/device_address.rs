//! Buffers that kernels are given by address. A buffer never moves, so its device address is simply its own.

use std::sync::{Arc, OnceLock, Weak};

use davit_compiler::{ArgKind, Space};
use parking_lot::Mutex;

use super::Kernel;
use super::kernel::Value;
use crate::cl::*;
use crate::context::Context;
use crate::memory::Memory;
use crate::{Result, error};

impl Memory {
    /// If it is a buffer that was made with one, or a sub-buffer of such.
    pub fn device_address(&self) -> Option<cl_mem_device_address_ext> {
        let wanted = [CL_MEM_DEVICE_PRIVATE_ADDRESS_EXT, CL_TRUE.into()];
        let has_one = self.image.is_none() && self.root().properties.chunks(2).any(|pair| pair == wanted);
        has_one.then_some(self.address as u64)
    }
}

impl Context {
    /// The buffer with a device address that `address` points into, or else just past. It may be none.
    fn addressed_buffer(&self, address: u64) -> Weak<Memory> {
        let containing = |address: u64| {
            let all = self.address_map.all_at(address).into_iter();
            let mut buffers = all.filter_map(|allocation| allocation.holder.downcast::<Memory>().ok());
            buffers
                .find(|it| it.device_address().is_some_and(|start| (start..start + it.bytes as u64).contains(&address)))
        };
        let found = containing(address).or_else(|| containing(address.checked_sub(1)?));
        found.as_ref().map(Arc::downgrade).unwrap_or_default()
    }
}

/// The buffers that a kernel is declared to reach through stored pointers. It could reach them anyway, but its launches
/// keep these alive. Most kernels have none, and take no lock to learn that.
#[derive(Default)]
pub(super) struct IndirectBuffers(OnceLock<Mutex<Vec<Weak<Memory>>>>);

impl IndirectBuffers {
    fn set(&self, buffers: Vec<Weak<Memory>>) {
        *self.0.get_or_init(Mutex::default).lock() = buffers;
    }

    pub fn copy_from(&self, other: &Self) {
        other.0.get().into_iter().for_each(|buffers| self.set(buffers.lock().clone()));
    }

    /// Adds those that are alive to a list.
    pub fn add_to(&self, list: &mut impl Extend<Arc<Memory>>) {
        if let Some(buffers) = self.0.get() {
            list.extend(buffers.lock().iter().filter_map(Weak::upgrade));
        }
    }
}

impl Kernel {
    pub fn set_device_pointer(&self, index: usize, address: u64) -> Result {
        if self.parameter(index)?.kind != ArgKind::Pointer(Space::Global) {
            let error = error!(CL_INVALID_ARG_INDEX, "only a pointer to global memory takes a device address");
            return Err(self.about_argument(index, error));
        }
        let value = match address {
            0 => Value::Address(0),
            _ => Value::DeviceAddress(address, self.program.context.addressed_buffer(address)),
        };
        self.store(index, value);
        Ok(())
    }

    pub fn set_indirect_buffers(&self, addresses: impl Iterator<Item = u64>) {
        self.indirect.set(addresses.map(|address| self.program.context.addressed_buffer(address)).collect());
        self.latest.lock().forget();
    }
}
