//! Samplers.

use runtime::builtins::{self, Addressing};

use crate::prelude::*;

pub struct Sampler {
    pub inner: builtins::Sampler,
    pub context: Ref<Context>,
    properties: Vec<u64>,
}

impl Kind for Sampler {
    const INVALID: cl_int = CL_INVALID_SAMPLER;

    fn context(&self) -> Option<&Context> {
        Some(&self.context)
    }
}

const ADDRESSING: [(cl_addressing_mode, Addressing); 5] = [
    (CL_ADDRESS_NONE, Addressing::None),
    (CL_ADDRESS_CLAMP_TO_EDGE, Addressing::ClampToEdge),
    (CL_ADDRESS_CLAMP, Addressing::Clamp),
    (CL_ADDRESS_REPEAT, Addressing::Repeat),
    (CL_ADDRESS_MIRRORED_REPEAT, Addressing::MirroredRepeat),
];

fn parse(normalized: u64, addressing: u64, filter: u64, level_filter: u64) -> Result<builtins::Sampler> {
    let is_linear = |filter: u64| {
        ensure(
            [CL_FILTER_NEAREST, CL_FILTER_LINEAR].map(u64::from).contains(&filter),
            CL_INVALID_VALUE,
            "a filter is unknown",
        )?;
        Ok::<_, Error>(filter == u64::from(CL_FILTER_LINEAR))
    };
    ensure(normalized <= 1, CL_INVALID_VALUE, "normalized_coords is not a truth value")?;
    let mode = ADDRESSING.into_iter().find(|&(code, _)| addressing == u64::from(code));
    Ok(builtins::Sampler {
        is_normalized: normalized == 1,
        addressing: mode.or_fail(CL_INVALID_VALUE, "the addressing mode is unknown")?.1,
        is_linear: is_linear(filter)?,
        is_linear_between_levels: is_linear(level_filter)?,
    })
}

#[entry_point(clCreateSampler)]
fn create_sampler(
    context: &Object<Context>,
    normalized: bool,
    addressing: cl_addressing_mode,
    filter: cl_filter_mode,
) -> Result<Ref<Sampler>> {
    let inner = parse(normalized.into(), addressing.into(), filter.into(), CL_FILTER_NEAREST.into())?;
    Ok(Object::new(Sampler { inner, context: context.to_ref(), properties: Vec::new() }))
}

#[entry_point(clCreateSamplerWithProperties)]
fn create_sampler_with_properties(context: &Object<Context>, properties: Properties) -> Result<Ref<Sampler>> {
    let names = [
        CL_SAMPLER_NORMALIZED_COORDS,
        CL_SAMPLER_ADDRESSING_MODE,
        CL_SAMPLER_FILTER_MODE,
        CL_SAMPLER_MIP_FILTER_MODE,
        CL_SAMPLER_LOD_MIN,
        CL_SAMPLER_LOD_MAX,
    ];
    let [normalized, addressing, filter, level_filter, ..] =
        properties.values(names.map(u64::from), CL_INVALID_VALUE)?;
    let nearest = CL_FILTER_NEAREST.into();
    let addressing = addressing.unwrap_or(CL_ADDRESS_CLAMP.into());
    let inner = parse(normalized.unwrap_or(1), addressing, filter.unwrap_or(nearest), level_filter.unwrap_or(nearest))?;
    Ok(Object::new(Sampler { inner, context: context.to_ref(), properties: properties.words.to_vec() }))
}

#[entry_point(clRetainSampler)]
fn retain_sampler(sampler: &Object<Sampler>) -> Result<()> {
    sampler.retain()
}

#[entry_point(clReleaseSampler)]
fn release_sampler(sampler: Handle) -> Result<()> {
    sampler.release::<Sampler>()
}

#[entry_point(clGetSamplerInfo)]
fn get_sampler_info(sampler: &Object<Sampler>, name: cl_sampler_info, answer: Answer) -> Result<()> {
    let filter = |is_linear: bool| if is_linear { CL_FILTER_LINEAR } else { CL_FILTER_NEAREST };
    let addressing = ADDRESSING.into_iter().find(|&(_, mode)| mode == sampler.inner.addressing);
    match name {
        CL_SAMPLER_REFERENCE_COUNT => answer.uint(sampler.references()),
        CL_SAMPLER_CONTEXT => answer.handle(sampler.context.handle()),
        CL_SAMPLER_NORMALIZED_COORDS => answer.bool(sampler.inner.is_normalized),
        CL_SAMPLER_ADDRESSING_MODE => answer.uint(addressing.map_or(CL_ADDRESS_NONE, |(code, _)| code)),
        CL_SAMPLER_FILTER_MODE => answer.uint(filter(sampler.inner.is_linear)),
        CL_SAMPLER_MIP_FILTER_MODE => answer.uint(filter(sampler.inner.is_linear_between_levels)),
        CL_SAMPLER_PROPERTIES => answer.list(&sampler.properties),
        _ => answer.unknown(name),
    }
}
