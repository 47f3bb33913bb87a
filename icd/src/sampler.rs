//! Samplers.

use davit_runtime::memory::Sampler;

use crate::boundary::reference_counted;
use crate::prelude::*;

#[entry]
fn clCreateSampler(
    context: cl_context,
    normalized: cl_bool,
    addressing: cl_uint,
    filter: cl_uint,
) -> Result<cl_sampler> {
    Ok(Sampler::new(Context::active(context)?, normalized, addressing, filter, Vec::new())?.publish())
}

#[entry]
fn clCreateSamplerWithProperties(
    context: cl_context,
    properties: Properties<cl_sampler_properties>,
) -> Result<cl_sampler> {
    let (context, list) = (Context::active(context)?, properties.list(CL_INVALID_VALUE)?);
    let (mut normalized, mut addressing, mut filter) = (CL_TRUE, CL_ADDRESS_CLAMP, CL_FILTER_NEAREST);
    for (name, value) in pairs(&list) {
        let field = match u32::try_from(name) {
            Ok(CL_SAMPLER_NORMALIZED_COORDS) => &mut normalized,
            Ok(CL_SAMPLER_ADDRESSING_MODE) => &mut addressing,
            Ok(CL_SAMPLER_FILTER_MODE) => &mut filter,
            _ => fail!(CL_INVALID_VALUE, "{name:#x} is not a property of samplers"),
        };
        *field = value.try_into().unwrap_or(u32::MAX);
    }
    Ok(Sampler::new(context, normalized, addressing, filter, list)?.publish())
}

reference_counted!(Sampler, clRetainSampler, clReleaseSampler);

#[entry]
fn clGetSamplerInfo(sampler: cl_sampler, name: cl_sampler_info, query: Query) -> Result {
    let sampler = Sampler::from_raw(sampler)?;
    match name {
        CL_SAMPLER_REFERENCE_COUNT => query.uint(sampler.reference_count()),
        CL_SAMPLER_CONTEXT => query.handle(&sampler.context),
        CL_SAMPLER_NORMALIZED_COORDS => query.uint(sampler.normalized),
        CL_SAMPLER_ADDRESSING_MODE => query.uint(sampler.addressing),
        CL_SAMPLER_FILTER_MODE => query.uint(sampler.filter),
        CL_SAMPLER_PROPERTIES => query.slice(&sampler.properties),
        _ => unknown_query(name),
    }
}
