//! Samplers.

use davit_runtime::like;
use davit_runtime::memory::{Sampler, Sampling};

use crate::boundary::reference_counted;
use crate::prelude::*;

#[entry]
fn clCreateSampler(
    context: cl_context,
    normalized: cl_bool,
    addressing: cl_uint,
    filter: cl_uint,
) -> Result<cl_sampler> {
    let sampling = Sampling { normalized, addressing, filter, ..Sampling::default() };
    Ok(Sampler::new(Context::active(context)?, sampling, Vec::new())?.publish())
}

#[entry]
fn clCreateSamplerWithProperties(
    context: cl_context,
    properties: Properties<cl_sampler_properties>,
) -> Result<cl_sampler> {
    let (context, list) = (Context::active(context)?, properties.list(CL_INVALID_VALUE)?);
    let mut sampling = Sampling::default();
    for (name, value) in pairs(&list) {
        let mode = value.try_into().unwrap_or(u32::MAX);
        if let Ok(CL_SAMPLER_MIP_FILTER_MODE | CL_SAMPLER_LOD_MIN | CL_SAMPLER_LOD_MAX) = u32::try_from(name) {
            like::require(format_args!("the property {name:#x}"), &["cl_khr_mipmap_image"], CL_INVALID_VALUE)?;
        }
        match u32::try_from(name) {
            Ok(CL_SAMPLER_NORMALIZED_COORDS) => sampling.normalized = mode,
            Ok(CL_SAMPLER_ADDRESSING_MODE) => sampling.addressing = mode,
            Ok(CL_SAMPLER_FILTER_MODE) => sampling.filter = mode,
            Ok(CL_SAMPLER_MIP_FILTER_MODE) => sampling.mip_filter = mode,
            Ok(CL_SAMPLER_LOD_MIN) => sampling.lod_min = level_of_detail(value),
            Ok(CL_SAMPLER_LOD_MAX) => sampling.lod_max = level_of_detail(value),
            _ => fail!(CL_INVALID_VALUE, "{name:#x} is not a property of samplers"),
        }
    }
    Ok(Sampler::new(context, sampling, list)?.publish())
}

/// The specification does not say how a list of integers holds a float. Its bits and a cast of it can be told apart,
/// since no level of detail is subnormal.
fn level_of_detail(value: cl_sampler_properties) -> f32 {
    let bits = value as u32;
    if bits < f32::MIN_POSITIVE.to_bits() { bits as f32 } else { f32::from_bits(bits) }
}

reference_counted!(Sampler, clRetainSampler, clReleaseSampler);

#[entry]
fn clGetSamplerInfo(sampler: cl_sampler, name: cl_sampler_info, query: Query) -> Result {
    let sampler = Sampler::from_raw(sampler)?;
    match name {
        CL_SAMPLER_REFERENCE_COUNT => query.uint(sampler.reference_count()),
        CL_SAMPLER_CONTEXT => query.handle(&sampler.context),
        CL_SAMPLER_NORMALIZED_COORDS => query.uint(sampler.sampling.normalized),
        CL_SAMPLER_ADDRESSING_MODE => query.uint(sampler.sampling.addressing),
        CL_SAMPLER_FILTER_MODE => query.uint(sampler.sampling.filter),
        CL_SAMPLER_MIP_FILTER_MODE => query.uint(sampler.sampling.mip_filter),
        CL_SAMPLER_LOD_MIN => query.slice(&[sampler.sampling.lod_min]),
        CL_SAMPLER_LOD_MAX => query.slice(&[sampler.sampling.lod_max]),
        CL_SAMPLER_PROPERTIES => query.slice(&sampler.properties),
        _ => unknown_query(name),
    }
}
