//! Each kind of transfer, map and fill, on a square of four-byte pixels. Rectangles take its left half.

use std::ptr::{null, null_mut};

use cranecl_cts_subset::sys::*;
use cranecl_cts_subset::*;

use crate::measure;

pub fn run(s: &Session, label: &str, side: usize) {
    let (queue, context, bytes, pitch) = (s.queue.raw(), s.context.raw(), 4 * side * side, 4 * side);
    let mut host = vec![1u32; side * side];
    let buffers = [(); 2].map(|()| s.buffer(&host));
    let images = [(); 2].map(|()| s.image(CL_MEM_OBJECT_IMAGE2D, (CL_RGBA, CL_UNORM_INT8), [side, side, 1]));
    let ([a, b], [picture, copy]) = (buffers.each_ref().map(Mem::raw), images.each_ref().map(Mem::raw));
    let [shared, other] = [(); 2].map(|()| call!(clSVMAlloc(context, CL_MEM_READ_WRITE, bytes, 0)));
    let (host, sizes) = (place(&mut host[..]), [[0; 3], [pitch / 2, side, 1], [side, side, 1]]);
    let [zero, half, square] = sizes.each_ref().map(|size| size.as_ptr());

    macro_rules! time {
        ($($row:literal => $name:ident($($argument:expr),*);)*) => {$(
            measure(s, &format!("{} {label}", $row), || ok!($name(queue, $($argument,)* 0, null(), null_mut())));
        )*};
    }
    time! {
        "write" => clEnqueueWriteBuffer(a, CL_TRUE, 0, bytes, host);
        "read" => clEnqueueReadBuffer(a, CL_TRUE, 0, bytes, host);
        "copy" => clEnqueueCopyBuffer(a, b, 0, 0, bytes);
        "fill" => clEnqueueFillBuffer(a, address(&0x0102_0304), 4, 0, bytes);
        "zero" => clEnqueueFillBuffer(b, address(&0u8), 1, 0, bytes);
        "write rectangle" => clEnqueueWriteBufferRect(a, CL_TRUE, zero, zero, half, pitch, 0, 0, 0, host);
        "read rectangle" => clEnqueueReadBufferRect(a, CL_TRUE, zero, zero, half, pitch, 0, 0, 0, host);
        "copy rectangle" => clEnqueueCopyBufferRect(a, b, zero, zero, half, pitch, 0, pitch, 0);
        "write image" => clEnqueueWriteImage(picture, CL_TRUE, zero, square, 0, 0, host);
        "read image" => clEnqueueReadImage(picture, CL_TRUE, zero, square, 0, 0, host);
        "copy image" => clEnqueueCopyImage(picture, copy, zero, zero, square);
        "fill image" => clEnqueueFillImage(picture, address(&[0.1f32, 0.2, 0.3, 0.4]), zero, square);
        "image to buffer" => clEnqueueCopyImageToBuffer(picture, a, zero, square, 0);
        "buffer to image" => clEnqueueCopyBufferToImage(a, picture, 0, zero, square);
        "fill SVM" => clEnqueueSVMMemFill(shared, address(&0x0102_0304), 4, bytes);
        "copy SVM" => clEnqueueSVMMemcpy(CL_TRUE, other, shared, bytes);
    }
    let (flags, none) = (CL_MAP_READ | CL_MAP_WRITE, null_mut());
    measure(s, &format!("map and unmap {label}"), || {
        let mapped = call!(clEnqueueMapBuffer(queue, a, CL_TRUE, flags, 0, bytes, 0, null(), none, null_mut()));
        ok!(clEnqueueUnmapMemObject(queue, a, mapped, 0, null(), none));
    });
    measure(s, &format!("map and unmap image {label}"), || {
        let mapped = call!(clEnqueueMapImage(
            queue,
            picture,
            CL_TRUE,
            flags,
            zero,
            square,
            &mut 0,
            &mut 0,
            0,
            null(),
            none,
            null_mut()
        ));
        ok!(clEnqueueUnmapMemObject(queue, picture, mapped, 0, null(), none));
    });
    measure(s, &format!("create from host {label}"), || {
        make!(Mem, clCreateBuffer(context, CL_MEM_COPY_HOST_PTR, bytes, host)).expect("a buffer");
    });
}
