"""Hosts one ICD for yardstick.py: reads pickled requests on stdin and answers on stdout."""

import ctypes
import functools
import itertools
import os
import pickle
import re
import signal
import statistics
import sys
import warnings
from time import perf_counter
from typing import Any

import numpy as np
import pyopencl as cl
from pyopencl import invoker
from spec import F32, I32, U8, Array, Image, Launch, Local, Out

MIN_RUNS, MAX_RUNS, TURN_SECONDS = 3, 100, 0.2  # timed runs in one turn
GUARD = np.full(256, 0x5A, U8)  # follows every output, to catch stores past its end
WARM_UP = "__kernel void warm_up(__global int *p) { p[get_global_id(0)] = 1; }"
PR_SET_PDEATHSIG = 1
serial = itertools.count()

# pyopencl would compile a Python wrapper, unused here, for each new kernel: 0.6 ms of build time.
invoker.generate_enqueue_and_set_args = lambda *args, **kwargs: (None, None)


class Failure(Exception):
    """Arguments: the status and its details."""


class Output:
    """An Out on the device."""

    def __init__(self, queue: cl.CommandQueue, spec: Out, label: str) -> None:
        self.queue, self.spec, self.label = queue, spec, label
        self.start = np.concatenate([spec.start().reshape(-1).view(U8), GUARD])
        self.got = self.start.copy()
        self.accepted: Array | None = None
        self.buffer = cl.Buffer(queue.context, cl.mem_flags.READ_WRITE, self.start.nbytes)

    def reset(self) -> None:
        cl.enqueue_copy(self.queue, self.buffer, self.start)

    def check(self) -> None:
        cl.enqueue_copy(self.queue, self.got, self.buffer)
        if self.accepted is not None and np.array_equal(self.got, self.accepted):
            return
        if not np.array_equal(self.got[-GUARD.size :], GUARD):
            raise Failure("wrong", f"{self.label}: written past its end")
        if problem := self.spec.mismatch(self.got[: -GUARD.size]):
            raise Failure("wrong", f"{self.label}: {problem}")
        self.accepted = self.got.copy()


def to_device(queue: cl.CommandQueue, arg: Any) -> Any:
    """Makes any argument but an Out fit for clSetKernelArg."""
    if isinstance(arg, np.ndarray):
        buffer = cl.Buffer(queue.context, cl.mem_flags.READ_ONLY, arg.nbytes)
        cl.enqueue_copy(queue, buffer, np.ascontiguousarray(arg))
        return buffer
    if isinstance(arg, Image):
        size = arg.pixels.shape[1::-1]
        rgba8 = cl.ImageFormat(cl.channel_order.RGBA, cl.channel_type.UNORM_INT8)
        image = cl.create_image(queue.context, cl.mem_flags.READ_ONLY, rgba8, size)
        cl.enqueue_copy(queue, image, arg.pixels, origin=(0, 0), region=size)
        return image
    if isinstance(arg, Local):
        return cl.LocalMemory(arg.nbytes)
    if isinstance(arg, np.generic):
        return arg
    return I32(arg) if isinstance(arg, int) else F32(arg)


def build(context: cl.Context, source: str, launches: list[Launch]) -> tuple[list[cl.Kernel], float]:
    """Returns a kernel for each launch, and the seconds spent building.

    The kernels get names never used before, so no cache, on disk or in memory, holds the program.
    """
    names = {launch.kernel: f"{launch.kernel}_{next(serial)}" for launch in launches}
    source = re.sub(rf"\b({'|'.join(names)})\b", lambda match: names[match[0]], source)
    start = perf_counter()
    try:
        program = cl.Program(context, source).build()
        for name in names.values():
            cl.Kernel(program, name)
    except cl.Error as error:
        raise Failure("build", str(error)) from None
    seconds = perf_counter() - start
    return [cl.Kernel(program, names[launch.kernel]) for launch in launches], seconds


def turn(queue: cl.CommandQueue, source: str, launches: list[Launch]) -> dict[str, Any]:
    """Builds, allocates, warms up and times a case, checking the result of every run."""
    kernels, build_seconds = build(queue.context, source, launches)
    outputs: list[Output] = []
    on_device: dict[int, Any] = {}
    for launch, kernel in zip(launches, kernels):
        for index, arg in enumerate(launch.args):
            if id(arg) in on_device:
                pass
            elif isinstance(arg, Out):
                outputs.append(Output(queue, arg, f"{launch.kernel} argument {index}"))
                on_device[id(arg)] = outputs[-1].buffer
            else:
                on_device[id(arg)] = to_device(queue, arg)
            kernel.set_arg(index, on_device[id(arg)])

    def run() -> float:
        for output in outputs:
            output.reset()
        queue.finish()
        start = perf_counter()
        for launch, kernel in zip(launches, kernels):
            cl.enqueue_nd_range_kernel(queue, kernel, launch.grid, launch.group)
        queue.finish()
        seconds = perf_counter() - start
        for output in outputs:
            output.check()
        return seconds

    first = run()
    times: list[float] = []
    deadline = perf_counter() + TURN_SECONDS
    while len(times) < MIN_RUNS or (len(times) < MAX_RUNS and perf_counter() < deadline):
        times.append(run())
    return {"times": times, "build": build_seconds + max(0, first - statistics.median(times))}


@functools.cache
def open_device() -> tuple[cl.Context, cl.CommandQueue]:
    """Opens the ICD's device, once, and gets its compiler loaded."""
    (platform,) = cl.get_platforms()
    context = cl.Context(platform.get_devices()[:1])
    queue = cl.CommandQueue(context)
    turn(queue, WARM_UP, [Launch((64,), None, Out(np.ones(64, I32)), kernel="warm_up")])
    return context, queue


def main() -> None:
    ctypes.CDLL(None).prctl(PR_SET_PDEATHSIG, int(signal.SIGKILL))  # never outlive the parent
    replies = os.fdopen(os.dup(1), "wb")
    os.dup2(2, 1)  # whatever the driver prints goes to the log
    warnings.simplefilter("ignore", cl.CompilerWarning)
    case: Any = None
    while True:
        case = pickle.load(sys.stdin.buffer) or case  # None means the same case again
        try:
            _, queue = open_device()
            device = f"{queue.device.name}, driver {queue.device.driver_version}"
            reply = {"status": "ok", "device": device, **turn(queue, *case)}
        except Failure as failure:
            reply = dict(zip(("status", "detail"), failure.args))
        except cl.Error as error:
            reply = {"status": "error", "detail": str(error)}
        pickle.dump(reply, replies)
        replies.flush()


if __name__ == "__main__":
    main()
