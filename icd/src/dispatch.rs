//! The table through which the ICD loader calls us, and the extension functions that are found by name.

use std::mem::transmute;

use opencl_sys::cl_icd::cl_icd_dispatch;

use crate::command_buffer::{dispatch::*, record::*, *};
use crate::{
    buffer::*, buffer_transfer::*, context::*, device::*, device_info::*, device_queue::*, event::*, image::*,
    image_transfer::*, kernel::*, kernel_info::*, launch::*, memory::*, pipe::*, platform::*, program::*,
    program_build::*, program_info::*, queue::*, sampler::*, spirv::*, svm::*, unsupported::*, usm::*,
};

/// The first slots take the functions of their own names.
macro_rules! table {
    ($($own:ident)*; $($slot:ident = $function:ident,)*) => {
        table!($($own = $own,)* $($slot = $function,)*)
    };
    ($($slot:ident = $function:ident,)*) => {
        // SAFETY: each function's C parameters are those of its slot, in types that are passed in the same way.
        unsafe { cl_icd_dispatch { $($slot: transmute($function as *const ()),)* } }
    };
}

#[allow(clippy::missing_transmute_annotations)]
pub static TABLE: cl_icd_dispatch = table! {
    clGetPlatformIDs clGetPlatformInfo clGetDeviceIDs clGetDeviceInfo clCreateContext clCreateContextFromType
    clRetainContext clReleaseContext clGetContextInfo clCreateCommandQueue clRetainCommandQueue clReleaseCommandQueue
    clGetCommandQueueInfo clSetCommandQueueProperty clCreateBuffer clCreateImage2D clCreateImage3D clRetainMemObject
    clReleaseMemObject clGetSupportedImageFormats clGetMemObjectInfo clGetImageInfo clCreateSampler clRetainSampler
    clReleaseSampler clGetSamplerInfo clCreateProgramWithSource clCreateProgramWithBinary clRetainProgram
    clReleaseProgram clBuildProgram clUnloadCompiler clGetProgramInfo clGetProgramBuildInfo clCreateKernel
    clCreateKernelsInProgram clRetainKernel clReleaseKernel clSetKernelArg clGetKernelInfo clGetKernelWorkGroupInfo
    clWaitForEvents clGetEventInfo clRetainEvent clReleaseEvent clGetEventProfilingInfo clFlush clFinish
    clEnqueueReadBuffer clEnqueueWriteBuffer clEnqueueCopyBuffer clEnqueueReadImage clEnqueueWriteImage
    clEnqueueCopyImage clEnqueueCopyImageToBuffer clEnqueueCopyBufferToImage clEnqueueMapBuffer clEnqueueMapImage
    clEnqueueUnmapMemObject clEnqueueNDRangeKernel clEnqueueTask clEnqueueNativeKernel clEnqueueMarker
    clEnqueueWaitForEvents clEnqueueBarrier clGetExtensionFunctionAddress clSetEventCallback clCreateSubBuffer
    clSetMemObjectDestructorCallback clCreateUserEvent clSetUserEventStatus clEnqueueReadBufferRect
    clEnqueueWriteBufferRect clEnqueueCopyBufferRect clCreateSubDevices clRetainDevice clReleaseDevice clCreateImage
    clCreateProgramWithBuiltInKernels clCompileProgram clLinkProgram clUnloadPlatformCompiler clGetKernelArgInfo
    clEnqueueFillBuffer clEnqueueFillImage clEnqueueMigrateMemObjects clEnqueueMarkerWithWaitList
    clEnqueueBarrierWithWaitList clGetExtensionFunctionAddressForPlatform clCreateCommandQueueWithProperties
    clCreatePipe clGetPipeInfo clSVMAlloc clSVMFree clEnqueueSVMFree clEnqueueSVMMemcpy clEnqueueSVMMemFill
    clEnqueueSVMMap clEnqueueSVMUnmap clCreateSamplerWithProperties clSetKernelArgSVMPointer clSetKernelExecInfo
    clCloneKernel clCreateProgramWithIL clEnqueueSVMMigrateMem clGetDeviceAndHostTimer clGetHostTimer
    clGetKernelSubGroupInfo clSetDefaultDeviceCommandQueue clSetProgramReleaseCallback
    clSetProgramSpecializationConstant clCreateBufferWithProperties clCreateImageWithProperties
    clSetContextDestructorCallback clGetKernelSuggestedLocalWorkSize;
    clCreateFromGLBuffer = no_object_of_3,
    clCreateFromGLTexture2D = no_object_of_5,
    clCreateFromGLTexture3D = no_object_of_5,
    clCreateFromGLRenderbuffer = no_object_of_3,
    clGetGLObjectInfo = no_extension,
    clGetGLTextureInfo = no_extension,
    clEnqueueAcquireGLObjects = no_extension,
    clEnqueueReleaseGLObjects = no_extension,
    clGetGLContextInfoKHR = no_extension,
    clGetDeviceIDsFromD3D10KHR = no_extension,
    clCreateFromD3D10BufferKHR = no_object_of_3,
    clCreateFromD3D10Texture2DKHR = no_object_of_4,
    clCreateFromD3D10Texture3DKHR = no_object_of_4,
    clEnqueueAcquireD3D10ObjectsKHR = no_extension,
    clEnqueueReleaseD3D10ObjectsKHR = no_extension,
    clCreateSubDevicesEXT = no_extension,
    clRetainDeviceEXT = no_extension,
    clReleaseDeviceEXT = no_extension,
    clCreateEventFromGLsyncKHR = no_object_of_2,
    clCreateFromGLTexture = no_object_of_5,
    clGetDeviceIDsFromD3D11KHR = no_extension,
    clCreateFromD3D11BufferKHR = no_object_of_3,
    clCreateFromD3D11Texture2DKHR = no_object_of_4,
    clCreateFromD3D11Texture3DKHR = no_object_of_4,
    clCreateFromDX9MediaSurfaceKHR = no_object_of_5,
    clEnqueueAcquireD3D11ObjectsKHR = no_extension,
    clEnqueueReleaseD3D11ObjectsKHR = no_extension,
    clGetDeviceIDsFromDX9MediaAdapterKHR = no_extension,
    clEnqueueAcquireDX9MediaSurfacesKHR = no_extension,
    clEnqueueReleaseDX9MediaSurfacesKHR = no_extension,
    clCreateFromEGLImageKHR = no_object_of_5,
    clEnqueueAcquireEGLObjectsKHR = no_extension,
    clEnqueueReleaseEGLObjectsKHR = no_extension,
    clCreateEventFromEGLSyncKHR = no_object_of_3,
    clGetKernelSubGroupInfoKHR = clGetKernelSubGroupInfo,
};

/// Matches a name against functions of the same names, and then against other patterns.
macro_rules! by_name {
    ($name:expr; $($own:ident)*; $($alias:pat => $function:ident,)*) => {
        match $name {
            $(stringify!($own) => $own as *const (),)*
            $($alias => $function as *const (),)*
            _ => std::ptr::null(),
        }
    };
}

/// Null for an unknown name. Some loaders ask for `clGetPlatformInfo` in this way too.
pub fn extension_function(name: &str) -> *const () {
    by_name! {
        name;
        clIcdGetPlatformIDsKHR clGetPlatformInfo clHostMemAllocINTEL clDeviceMemAllocINTEL clSharedMemAllocINTEL
        clMemFreeINTEL clMemBlockingFreeINTEL clGetMemAllocInfoINTEL clEnqueueMemFillINTEL clEnqueueMemsetINTEL
        clEnqueueMemcpyINTEL clEnqueueMigrateMemINTEL clEnqueueMemAdviseINTEL clCreateCommandBufferKHR
        clFinalizeCommandBufferKHR clRetainCommandBufferKHR clReleaseCommandBufferKHR clEnqueueCommandBufferKHR
        clRemapCommandBufferKHR clGetCommandBufferInfoKHR clCommandBarrierWithWaitListKHR clCommandCopyBufferKHR
        clCommandCopyBufferRectKHR clCommandCopyBufferToImageKHR clCommandCopyImageKHR clCommandCopyImageToBufferKHR
        clCommandFillBufferKHR clCommandFillImageKHR clCommandSVMMemcpyKHR clCommandSVMMemFillKHR
        clCommandNDRangeKernelKHR clUpdateMutableCommandsKHR clGetMutableCommandInfoKHR clSetKernelArgDevicePointerEXT;
        "clCreateCommandQueueWithPropertiesKHR" => clCreateCommandQueueWithProperties,
        "clCreateProgramWithILKHR" => clCreateProgramWithIL,
        "clGetKernelSubGroupInfoKHR" => clGetKernelSubGroupInfo,
        "clGetKernelSuggestedLocalWorkSizeKHR" => clGetKernelSuggestedLocalWorkSize,
        "clSetKernelArgMemPointerINTEL" => clSetKernelArgSVMPointer,
    }
}
