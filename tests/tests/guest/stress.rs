//! Threads make random calls, valid and not, on shared queues. Each checks its own buffers against a model of them.

use std::ffi::c_void;
use std::ptr::{null, null_mut};
use std::sync::Mutex;
use std::sync::atomic::{AtomicIsize, Ordering::SeqCst};
use std::time::{Duration, Instant};

use cranecl_cts_subset::sys::*;
use cranecl_cts_subset::*;
use fastrand::Rng;

const SOURCE: &str = "kernel void k(global uint *v, uint n) { v[get_global_id(0)] = v[get_global_id(0)] * 3 + n; }";
const WORDS: usize = 1 << 16;

/// Callbacks and destructors that have been set, less those that have been called.
static OWED: AtomicIsize = AtomicIsize::new(0);

extern "C" fn destroyed(_: *mut c_void, _: *mut c_void) {
    OWED.fetch_sub(1, SeqCst);
}

extern "C" fn reached(event: cl_event, status: cl_int, _: *mut c_void) {
    assert!(info!(clGetEventInfo(event, CL_EVENT_COMMAND_EXECUTION_STATUS)).is_ok_and(|now: cl_int| now <= status));
    OWED.fetch_sub(1, SeqCst);
}

struct World {
    s: Session,
    queues: Vec<Queue>,
    /// User events that any thread may set.
    gates: Mutex<Vec<Event>>,
}

struct Actor<'a> {
    world: &'a World,
    rng: Rng,
    kernel: Kernel,
    buffer: Mem,
    model: Vec<u32>,
    /// The last command on the buffer, which the next one waits for.
    last: Event,
}

impl Actor<'_> {
    fn step(&mut self) {
        let (s, queue) = (&self.world.s, &self.world.queues[self.rng.usize(..self.world.queues.len())]);
        let count = self.rng.usize(1..=WORDS) >> (4 * self.rng.u32(..4)) | 1;
        let (start, value) = (self.rng.usize(..=WORDS - count.min(WORDS)), self.rng.u32(..));
        let (count, after) = (count.min(WORDS), [&self.last]);
        let (raw, buffer) = (queue.raw(), self.buffer.raw());
        let event = match self.rng.u8(..12) {
            0..=3 => {
                self.model[start..][..count]
                    .iter_mut()
                    .for_each(|word| *word = word.wrapping_mul(3).wrapping_add(value));
                self.kernel.set_arguments(&[&self.buffer, &value]).unwrap();
                queue.launch(&self.kernel, Some(&[start]), &[count], None, &after)
            }
            4 => {
                self.model[start..][..count].fill(value);
                enqueue!(clEnqueueFillBuffer(raw, buffer, address(&value), 4, 4 * start, 4 * count), after = after)
            }
            5 => {
                // The old buffer is released while the copy is in flight.
                let old = std::mem::replace(&mut self.buffer, new_buffer(s));
                enqueue!(clEnqueueCopyBuffer(raw, old.raw(), self.buffer.raw(), 0, 0, 4 * WORDS), after = after)
            }
            6 => {
                let gate = s.user_event();
                let event = enqueue!(clEnqueueBarrierWithWaitList(raw), after = [&self.last, &gate]);
                self.world.gates.lock().unwrap().push(gate);
                event
            }
            7 => return self.open_gates(),
            8 => return self.fail_a_command(),
            9 => return self.misuse(raw),
            10 => {
                OWED.fetch_add(1, SeqCst);
                return ok!(clSetEventCallback(self.last.raw(), self.rng.i32(0..3), Some(reached), null_mut()));
            }
            _ => return self.compare(),
        };
        self.last = event.unwrap();
    }

    fn open_gates(&self) {
        let gates = std::mem::take(&mut *self.world.gates.lock().unwrap());
        gates.iter().for_each(|gate| gate.set(CL_COMPLETE));
    }

    fn compare(&self) {
        // Another thread's gate may hold up a queue until that thread comes here too.
        self.open_gates();
        self.last.wait().unwrap();
        let (queue, mut words) = (self.world.s.queue_with(0), vec![0u32; WORDS]);
        enqueue!(clEnqueueReadBuffer(queue.raw(), self.buffer.raw(), CL_TRUE, 0, 4 * WORDS, place(&mut words[..])))
            .unwrap();
        assert!(words == self.model);
        assert_eq!(info!(clGetMemObjectInfo(self.buffer.raw(), CL_MEM_REFERENCE_COUNT)), Ok(1u32));
    }

    /// A fill that must never run. It has its own queue, since a failure spreads along one.
    fn fail_a_command(&self) {
        let (queue, gate) = (self.world.s.queue_with(0), self.world.s.user_event());
        let fill = enqueue!(
            clEnqueueFillBuffer(queue.raw(), self.buffer.raw(), address(&0), 4, 0, 4 * WORDS),
            after = [&gate]
        );
        gate.set(-1000);
        assert_eq!(code(fill.unwrap().wait()), CL_EXEC_STATUS_ERROR_FOR_EVENTS_IN_WAIT_LIST);
    }

    fn misuse(&mut self, queue: cl_command_queue) {
        let wrong = [null_mut(), self.world.s.context.raw(), self.world.s.device][self.rng.usize(..3)];
        let (buffer, kernel, huge) = (self.buffer.raw(), self.kernel.raw(), usize::MAX - self.rng.usize(..4) * 4 - 3);
        let [far, one] = [[huge; 3], [2; 3]];
        let (got, expected) = match self.rng.u8(..10) {
            0 => (code(enqueue!(clEnqueueFillBuffer(wrong, buffer, address(&0), 4, 0, 4))), CL_INVALID_COMMAND_QUEUE),
            1 => (code(enqueue!(clEnqueueFillBuffer(queue, wrong, address(&0), 4, 0, 4))), CL_INVALID_MEM_OBJECT),
            2 => (code(enqueue!(clEnqueueFillBuffer(queue, buffer, address(&0), 4, huge, 16))), CL_INVALID_VALUE),
            3 => (code(enqueue!(clEnqueueCopyBuffer(queue, buffer, buffer, 16, 32, huge))), CL_INVALID_VALUE),
            4 => {
                let (far, one) = (far.as_ptr(), one.as_ptr());
                (
                    code(enqueue!(clEnqueueCopyBufferRect(queue, buffer, buffer, one, far, one, 0, 0, 0, 0))),
                    CL_INVALID_VALUE,
                )
            }
            5 => (code(enqueue!(clEnqueueNDRangeKernel(queue, wrong, 1, null(), &1, null()))), CL_INVALID_KERNEL),
            6 => (
                code(enqueue!(clEnqueueNDRangeKernel(queue, kernel, 0, null(), &1, null()))),
                CL_INVALID_WORK_DIMENSION,
            ),
            7 => (call!(clEnqueueMarkerWithWaitList(queue, 1, &wrong, null_mut())), CL_INVALID_EVENT_WAIT_LIST),
            8 => (call!(clSetKernelArg(kernel, 0, 8, address(&queue))), CL_INVALID_MEM_OBJECT),
            _ => (call!(clReleaseEvent(wrong)), CL_INVALID_EVENT),
        };
        assert_eq!(got, expected);
    }
}

fn new_buffer(s: &Session) -> Mem {
    let buffer = s.buffer(&vec![0u32; WORDS]);
    OWED.fetch_add(1, SeqCst);
    ok!(clSetMemObjectDestructorCallback(buffer.raw(), Some(destroyed), null_mut()));
    buffer
}

fn stress(seed: u64, steps: usize) {
    let s = Session::new();
    OWED.fetch_add(1, SeqCst);
    ok!(clSetContextDestructorCallback(s.context.raw(), Some(destroyed), null_mut()));
    let queues =
        [0, 0, CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE, CL_QUEUE_PROFILING_ENABLE].map(|flags| s.queue_with(flags));
    let (program, world) = (s.build(SOURCE, "").unwrap(), World { s, queues: queues.into(), gates: Mutex::default() });
    std::thread::scope(|scope| {
        for number in 0..6 {
            let mut actor = Actor {
                world: &world,
                rng: Rng::with_seed(seed * 6 + number),
                kernel: program.kernel("k").unwrap(),
                buffer: new_buffer(&world.s),
                model: vec![0; WORDS],
                last: enqueue!(clEnqueueMarkerWithWaitList(world.s.queue.raw())).unwrap(),
            };
            scope.spawn(move || {
                (0..steps).for_each(|_| actor.step());
                actor.compare();
            });
        }
    });
    drop((program, world));
    let started = Instant::now();
    while OWED.load(SeqCst) != 0 {
        assert!(started.elapsed() < Duration::from_secs(60), "seed {seed}: {OWED:?} calls are owed");
        std::thread::yield_now();
    }
}

#[test]
fn random_calls_keep_to_the_model() {
    for threads in ["1", "2", "9"] {
        in_subprocess(&[("CRANECL_THREADS", threads)], || (0..3).for_each(|seed| stress(seed, 1000)));
    }
}

#[test]
#[ignore = "takes minutes"]
fn many_random_calls_keep_to_the_model() {
    for threads in ["1", "2", "9"] {
        in_subprocess(&[("CRANECL_THREADS", threads)], || (100..200).for_each(|seed| stress(seed, 3000)));
    }
}
