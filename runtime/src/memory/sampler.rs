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
const MIP_FILTERS: [(cl_filter_mode, u32); 2] = [(CL_FILTER_NEAREST, 0), (CL_FILTER_LINEAR, 0x40)];

/// A sampler is one word in a kernel, so each limit on the level of detail has 4 whole bits and 8 of fraction.
const LOD_ONE: f32 = 256.0;
const LOD_MOST: u32 = 0xFFF;

/// How a sampler samples.
#[derive(Clone, Copy)]
pub struct Sampling {
    pub normalized: cl_bool,
    pub addressing: cl_addressing_mode,
    pub filter: cl_filter_mode,
    pub mip_filter: cl_filter_mode,
    pub lod_min: f32,
    pub lod_max: f32,
}

impl Default for Sampling {
    fn default() -> Self {
        Self {
            normalized: CL_TRUE,
            addressing: CL_ADDRESS_CLAMP,
            filter: CL_FILTER_NEAREST,
            mip_filter: CL_FILTER_NEAREST,
            lod_min: 0.0,
            lod_max: f32::MAX,
        }
    }
}

impl Sampling {
    /// See [`davit_exec::Arg::Sampler`].
    fn bits(self) -> Result<u32> {
        let Self { normalized, addressing, filter, mip_filter, lod_min, lod_max } = self;
        let bits_of = |modes: &[(cl_uint, u32)], mode: cl_uint, family: &str| {
            let found = modes.iter().find(|&&(known, _)| known == mode);
            found.map(|&(_, bits)| bits).ok_or_else(|| error!(CL_INVALID_VALUE, "{mode:#x} is no {family} mode"))
        };
        ensure!(normalized <= CL_TRUE, CL_INVALID_VALUE, "normalized_coords {normalized} is not a cl_bool");
        let modes = bits_of(&ADDRESSING, addressing, "CL_ADDRESS_*")?
            | bits_of(&FILTERS, filter, "CL_FILTER_*")?
            | bits_of(&MIP_FILTERS, mip_filter, "CL_FILTER_*")?;
        ensure!(
            !lod_min.is_nan() && !lod_max.is_nan(),
            CL_INVALID_VALUE,
            "CL_SAMPLER_LOD_MIN_KHR is {lod_min} and CL_SAMPLER_LOD_MAX_KHR is {lod_max}, but both must be numbers"
        );
        // Rounding up keeps a limit on its side of the half at which the nearest level changes.
        let [least, most] = [lod_min, lod_max].map(|lod| ((lod * LOD_ONE).ceil() as u32).min(LOD_MOST));
        Ok(normalized | modes | least << 8 | (LOD_MOST - most) << 20)
    }
}

pub struct Sampler {
    handle: Handle,
    pub context: Arc<Context>,
    pub sampling: Sampling,
    /// The list that it was made with, if any.
    pub properties: Vec<cl_sampler_properties>,
    /// Its value in a kernel.
    pub(crate) bits: u32,
}

object!(Sampler, "a sampler", CL_INVALID_SAMPLER, |this| &this.context);

impl Sampler {
    pub fn new(context: Arc<Context>, sampling: Sampling, properties: Vec<cl_sampler_properties>) -> Result<Arc<Self>> {
        Ok(Arc::new(Self { handle: Handle::default(), context, sampling, properties, bits: sampling.bits()? }))
    }
}
