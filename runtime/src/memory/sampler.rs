//! Samplers.

use std::sync::Arc;

use crate::cl::*;
use crate::context::Context;
use crate::handle::{Handle, object};
use crate::{Result, ensure, error};

/// Each mode with its `CLK_*` bits.
const ADDRESSING: [(cl_addressing_mode, u32); 5] = [
    (CL_ADDRESS_NONE, 0),
    (CL_ADDRESS_CLAMP_TO_EDGE, 2),
    (CL_ADDRESS_CLAMP, 4),
    (CL_ADDRESS_REPEAT, 6),
    (CL_ADDRESS_MIRRORED_REPEAT, 8),
];
const FILTERS: [(cl_filter_mode, u32); 2] = [(CL_FILTER_NEAREST, 0x10), (CL_FILTER_LINEAR, 0x20)];

pub struct Sampler {
    handle: Handle,
    pub context: Arc<Context>,
    pub normalized: cl_bool,
    pub addressing: cl_addressing_mode,
    pub filter: cl_filter_mode,
    /// The list that it was made with, if any.
    pub properties: Vec<cl_sampler_properties>,
    /// Its value in a kernel.
    pub(crate) bits: u32,
}

object!(Sampler, "a sampler", CL_INVALID_SAMPLER, |this| &this.context);

impl Sampler {
    pub fn new(
        context: Arc<Context>,
        normalized: cl_bool,
        addressing: cl_addressing_mode,
        filter: cl_filter_mode,
        properties: Vec<cl_sampler_properties>,
    ) -> Result<Arc<Self>> {
        let bits_of = |modes: &[(cl_uint, u32)], mode: cl_uint, family: &str| {
            let found = modes.iter().find(|&&(known, _)| known == mode);
            found.map(|&(_, bits)| bits).ok_or_else(|| error!(CL_INVALID_VALUE, "{mode:#x} is no {family} mode"))
        };
        ensure!(normalized <= CL_TRUE, CL_INVALID_VALUE, "normalized_coords {normalized} is not a cl_bool");
        let bits =
            normalized | bits_of(&ADDRESSING, addressing, "CL_ADDRESS_*")? | bits_of(&FILTERS, filter, "CL_FILTER_*")?;
        Ok(Arc::new(Self { handle: Handle::default(), context, normalized, addressing, filter, properties, bits }))
    }
}
