//! The one platform, and how the loader and applications find its functions.

use runtime::Lazy;

use crate::capabilities::*;
use crate::prelude::*;

pub struct Platform;

impl Kind for Platform {
    const INVALID: cl_int = CL_INVALID_PLATFORM;

    fn context(&self) -> Option<&Context> {
        None
    }
}

pub static PLATFORM: Lazy<Ref<Platform>> = Lazy::new(|| {
    // The hook belongs to this library's own copy of the standard library, so a Rust application keeps its own.
    std::panic::set_hook(Box::new(|panic| runtime::log(format_args!("internal error: {panic}"))));
    Object::new(Platform)
});

/// Where a platform may be null, that means ours.
pub fn check_platform(platform: Handle) -> Result<()> {
    let _hook_is_set = &*PLATFORM;
    platform.optional::<Platform>().map(drop)
}

#[entry_point(clGetPlatformIDs)]
fn get_platform_ids(platforms: Results<Handle>) -> Result<()> {
    platforms.check_purpose()?;
    platforms.give([PLATFORM.handle()].into_iter());
    Ok(())
}

#[entry_point(clIcdGetPlatformIDsKHR)]
fn icd_get_platform_ids(platforms: Results<Handle>) -> Result<()> {
    get_platform_ids(platforms)
}

#[entry_point(clGetPlatformInfo)]
fn get_platform_info(platform: Handle, name: cl_platform_info, answer: Answer) -> Result<()> {
    check_platform(platform)?;
    match name {
        CL_PLATFORM_PROFILE => answer.text("FULL_PROFILE"),
        CL_PLATFORM_VERSION => answer.text(VERSION_TEXT),
        CL_PLATFORM_NUMERIC_VERSION => answer.uint(OPENCL_VERSION),
        CL_PLATFORM_NAME | CL_PLATFORM_VENDOR | CL_PLATFORM_ICD_SUFFIX_KHR => answer.text(NAME),
        CL_PLATFORM_EXTENSIONS => answer.text(&*EXTENSION_NAMES),
        CL_PLATFORM_EXTENSIONS_WITH_VERSION => answer.list(&with_versions(extensions())),
        CL_PLATFORM_HOST_TIMER_RESOLUTION => answer.ulong(runtime::clock::resolution()),
        CL_PLATFORM_COMMAND_BUFFER_CAPABILITIES_KHR => answer.ulong(
            CL_COMMAND_BUFFER_PLATFORM_UNIVERSAL_SYNC_KHR
                | CL_COMMAND_BUFFER_PLATFORM_REMAP_QUEUES_KHR
                | CL_COMMAND_BUFFER_PLATFORM_AUTOMATIC_REMAP_KHR,
        ),
        _ => answer.unknown(name),
    }
}

#[entry_point(clUnloadCompiler)]
fn unload_compiler() -> Result<()> {
    Ok(())
}

#[entry_point(clUnloadPlatformCompiler)]
fn unload_platform_compiler(_platform: &Object<Platform>) -> Result<()> {
    Ok(())
}

#[entry_point(clGetExtensionFunctionAddress, no_status)]
fn get_extension_function_address(name: Text) -> Result<*mut u8> {
    Ok(crate::dispatch::extension_function(&name.0.unwrap_or_default()).cast_mut().cast())
}

#[entry_point(clGetExtensionFunctionAddressForPlatform, no_status)]
fn get_extension_function_address_for_platform(_platform: &Object<Platform>, name: Text) -> Result<*mut u8> {
    get_extension_function_address(name)
}
