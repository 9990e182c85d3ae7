//! Entry points of features that the device does not advertise. Each gives the specification's error for that.

use crate::prelude::*;
use crate::program::Program;

fn lacks<T>(reason: &'static str) -> Result<T> {
    Err(Error::new(CL_INVALID_OPERATION, reason))
}

#[entry_point(clSetProgramReleaseCallback)]
fn set_program_release_callback(_program: &Object<Program>, _callback: *const c_void, _data: UserData) -> Result<()> {
    lacks("the device runs no program-scope destructors")
}

#[entry_point(clSetCommandQueueProperty)]
fn set_command_queue_property(
    _queue: &Object<Queue>,
    _flags: cl_command_queue_properties,
    _enable: bool,
    _old: Option<&mut cl_command_queue_properties>,
) -> Result<()> {
    lacks("a queue's properties are fixed since OpenCL 1.1")
}

/// For the slots of graphics sharing and other extensions. In the C calling convention, the arguments that a function
/// does not declare are simply ignored.
pub extern "C" fn no_extension() -> cl_int {
    CL_INVALID_OPERATION
}

/// Defines a function like [`no_extension`] for slots that return an object, with so many arguments before the status.
macro_rules! no_object {
    ($($name:ident($($argument:tt)*);)*) => {$(
        pub extern "C" fn $name($($argument: usize,)* status: Option<&mut cl_int>) -> *mut c_void {
            into_c(Err::<*mut u8, _>(CL_INVALID_CONTEXT), status)
        }
    )*};
}

no_object! {
    no_object_of_2(_ _);
    no_object_of_3(_ _ _);
    no_object_of_4(_ _ _ _);
    no_object_of_5(_ _ _ _ _);
}
