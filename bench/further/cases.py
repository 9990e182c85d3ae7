"""Inputs and references: NAME(rng, large) yields the launches of NAME.cl."""

import zlib

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.random import Generator
from spec import EPS32, EPS64, F32, F64, I32, U8, U32, Case, Launch, Local, Out, uniform, words


def softmax(rng: Generator, large: bool) -> Case:
    rows, cols = (2048, 2000) if large else (64, 1000)
    a = uniform(rng, rows, cols, lo=-8, hi=8)
    e = np.exp(a.astype(F64))
    want = Out((e / e.sum(1, keepdims=True)).astype(F32), rtol=32 * EPS32)
    yield Launch((rows * 128,), (128,), want, a, Local(128 * 4), cols)


def sobel(rng: Generator, large: bool) -> Case:
    width, height = (3840, 2160) if large else (500, 300)
    a = rng.integers(0, 256, (height, width), U8)
    p = np.pad(a.astype(I32), 1, mode="edge")
    dx, dy = p[:, 2:] - p[:, :-2], p[2:] - p[:-2]
    strength = abs(dx[:-2] + 2 * dx[1:-1] + dx[2:]) + abs(dy[:, :-2] + 2 * dy[:, 1:-1] + dy[:, 2:])
    yield Launch((width, height), (16, 16), Out((strength // 4).clip(0, 255).astype(U8)), a, width, height)


def floyd_warshall(rng: Generator, large: bool) -> Case:
    n = 384 if large else 96
    start = rng.integers(1, 1000, (n, n), I32)
    np.fill_diagonal(start, 0)
    want = start.copy()
    for k in range(n):
        np.minimum(want, want[:, k : k + 1] + want[k], out=want)
    distance = Out(want, init=start)
    for k in range(n):
        yield Launch((n, n), (16, 16), distance, n, k)


def binary_search(rng: Generator, large: bool) -> Case:
    n, count = (200_000, 1 << 19) if large else (5_000, 1 << 14)
    table, keys = np.sort(words(rng, n)), words(rng, count)
    yield Launch((count,), (256,), Out(np.searchsorted(table, keys).astype(U32)), keys, table, n)


def lennard_jones(rng: Generator, large: bool) -> Case:
    side, count = (40, 96) if large else (16, 32)
    n = side**3
    position = np.zeros((n, 4), F32)
    # Sixteenths keep the distances exact, so that no rounding moves an atom across the cut-off.
    position[:, :3] = np.indices((side,) * 3).reshape(3, n).T + rng.integers(-2, 3, (n, 3)) / 16
    steps = rng.integers(-2, 3, (count, n, 3)) @ [side * side, side, 1]
    neighbours = ((np.arange(n) + np.where(steps == 0, 1, steps)) % n).astype(I32)
    d = position.astype(F64) - position[neighbours]
    r2 = (d * d).sum(2, keepdims=True)
    size = np.where(r2 < 6.25, r2**-4, 0)
    want = (d * size * (2 * r2**-3 - 1)).sum(0)
    slack = 32 * EPS32 * (abs(d) * size * (2 * r2**-3 + 1)).sum(0)
    yield Launch((n,), (128,), Out(want.astype(F32), atol=slack), position, neighbours, count, 6.25)


def binomial_option(rng: Generator, large: bool) -> Case:
    count, steps = (2048, 255) if large else (128, 63)
    options = uniform(rng, count, 2, lo=20, hi=60)
    log_up, p_up, p_down = F32(0.02), F32(0.497), F32(0.5029)
    level = np.maximum(options[:, :1] * np.exp(F64(log_up) * np.arange(-steps, steps + 1, 2)) - options[:, 1:], 0)
    for _ in range(steps):
        level = p_up * level[:, 1:] + p_down * level[:, :-1]
    want = Out(level[:, 0].astype(F32), rtol=steps * EPS32, atol=256 * EPS32)
    size = steps + 1
    yield Launch((count * size,), (size,), want, options, Local(size * 4), steps, log_up, p_up, p_down)


def dct8x8(rng: Generator, large: bool) -> Case:
    width, height = (2560, 1600) if large else (320, 200)
    a = uniform(rng, height // 8, 8, width // 8, 8)
    basis = (np.cos(np.outer(np.arange(8), np.arange(8) + 0.5) * np.pi / 8) / 2).astype(F32)
    want = np.einsum("vj,ajbi,ui->avbu", basis.astype(F64), a, basis, optimize=True)
    yield Launch((width, height), (8, 8), Out(want.astype(F32, order="C"), atol=32 * EPS32), a, basis, width)


def crc32(rng: Generator, large: bool) -> Case:
    count, length = (1 << 15, 500) if large else (1 << 11, 100)
    data = rng.integers(0, 256, (count, length), U8)
    table = np.arange(256, dtype=U32)
    for _ in range(8):
        table = (table >> 1) ^ ((table & 1) * U32(0xEDB88320))
    yield Launch((count,), (64,), Out(np.array([zlib.crc32(row.tobytes()) for row in data], U32)), data, table, length)


def q4_matvec(rng: Generator, large: bool) -> Case:
    rows, blocks = (4096, 128) if large else (256, 32)
    matrix = np.zeros((rows, blocks), [("scale", np.float16), ("nibbles", U8, 16)])
    matrix["scale"], matrix["nibbles"] = uniform(rng, rows, blocks), rng.integers(0, 256, (rows, blocks, 16))
    x = uniform(rng, blocks * 32)
    nibbles = np.concatenate([matrix["nibbles"] & 15, matrix["nibbles"] >> 4], 2)
    weights = ((nibbles - 8.0) * matrix["scale"][..., None]).reshape(rows, -1)
    want = Out((weights @ x).astype(F32), atol=8 * EPS32 * (abs(weights) @ abs(x)))
    yield Launch((rows * 32,), (32,), want, matrix.view(U8), x, blocks)


def edit_distance(rng: Generator, large: bool) -> Case:
    count, columns = (1 << 16 if large else 1 << 11), 24
    letters, pattern = rng.integers(0, 4, (count, 32), U8), rng.integers(0, 4, columns, U8)
    lengths = rng.integers(12, 33, count, I32)
    row = np.repeat(np.arange(columns + 1, dtype=I32)[:, None], count, 1)
    for i in range(32):
        new = row + 1
        for j in range(columns):
            new[j + 1] = np.minimum(np.minimum(new[j + 1], new[j] + 1), row[j] + (letters[:, i] != pattern[j]))
        row = np.where(i < lengths, new, row)
    yield Launch((count,), (64,), Out(row[-1].copy()), letters, lengths, pattern, columns)


def collatz(rng: Generator, large: bool) -> Case:
    count, first = (1 << 17 if large else 1 << 12), int(rng.integers(1 << 30, 1 << 31))
    n, steps = np.arange(first, first + count, dtype=np.uint64), np.zeros(count, np.uint16)
    while (running := n != 1).any():
        n = np.where(running, np.where(n & 1, 3 * n + 1, n >> 1), n)
        steps += running
    yield Launch((count,), None, Out(steps), np.uint64(first))


def max_pool(rng: Generator, large: bool) -> Case:
    planes, side = (512, 112) if large else (32, 56)
    a = uniform(rng, planes, side, side)
    padded = np.pad(a, ((0, 0), (0, 1), (0, 1)), constant_values=-2)
    want = sliding_window_view(padded, (3, 3), (1, 2))[:, ::2, ::2].max((3, 4))
    yield Launch((want.size,), (256,), Out(want), a, want.size, side, side, side // 2, side // 2)


def layer_norm(rng: Generator, large: bool) -> Case:
    rows, cols = (4096, 1024) if large else (64, 768)
    a, gain = uniform(rng, rows, cols), uniform(rng, cols)
    v = (a - a.mean(1, F64, keepdims=True)) / np.sqrt(a.var(1, F64, keepdims=True) + 1e-5) * gain
    want = 0.5 * v * (1 + np.tanh(0.79788456 * (v + 0.044715 * v * v * v)))
    yield Launch((rows * 64,), (64,), Out(want.astype(F32), atol=32 * EPS32), a, gain, cols // 4)


def median3x3(rng: Generator, large: bool) -> Case:
    width, height = (1920, 1080) if large else (320, 200)
    a = rng.integers(0, 256, (height + 2, width + 2, 3), U8)
    windows = sliding_window_view(a, (3, 3), (0, 1)).reshape(height, width, 3, 9)
    yield Launch((width, height), None, Out(np.sort(windows)[..., 4].copy()), a, width)


def life(rng: Generator, large: bool) -> Case:
    width, height = (2000, 1600) if large else (304, 208)
    cells = rng.integers(0, 2, (height, width), np.int8)
    alive = sum(np.roll(cells, (dy, dx), (0, 1)) for dy in (-1, 0, 1) for dx in (-1, 0, 1)) - cells
    want = (alive == 3) | ((alive == 2) & (cells == 1))
    yield Launch((width, height), (16, 16), Out(want.astype(np.int8)), cells, width, height)


def bfs_level(rng: Generator, large: bool) -> Case:
    n = 500_000 if large else 20_000
    degrees = rng.integers(2, 12, n)
    starts = np.concatenate([[0], degrees.cumsum()]).astype(I32)
    sources, edges = np.repeat(np.arange(n), degrees), rng.integers(0, n, starts[-1], I32)
    start = np.full(n, -1, I32)
    start[0] = 0
    want, levels = start.copy(), 12
    for level in range(levels):
        reached = edges[want[sources] == level]
        want[reached[want[reached] < 0]] = level + 1
    depth = Out(want, init=start)
    for level in range(levels):
        yield Launch((n,), (256,), depth, starts, edges, n, level)


def chacha20(rng: Generator, large: bool) -> Case:
    count = 1 << 18 if large else 1 << 12
    data, key = words(rng, count, 16), words(rng, 16)
    start = np.repeat(key[:, None], count, 1)
    start[12] += np.arange(count, dtype=U32)
    state = start.reshape(4, 4, count).copy()
    for step in [1, -1] * 10:
        for target, source, turned, bits in ((0, 1, 3, 16), (2, 3, 1, 12), (0, 1, 3, 8), (2, 3, 1, 7)):
            state[target] += state[source]
            mixed = state[turned] ^ state[target]
            state[turned] = mixed << bits | mixed >> (32 - bits)
        for row in (1, 2, 3):
            state[row] = np.roll(state[row], -step * row, 0)
    yield Launch((count,), (64,), Out(np.ascontiguousarray(data ^ (start + state.reshape(16, count)).T)), data, key)


def mri_q(rng: Generator, large: bool) -> Case:
    n, count = (1 << 15, 384) if large else (1 << 11, 64)
    xyz, samples = uniform(rng, 3, n), uniform(rng, count, 4, lo=-4, hi=4)
    phase = F64(F32(6.2831853)) * (samples[:, :3].astype(F64) @ xyz)
    want = np.stack([samples[:, 3] @ np.cos(phase), samples[:, 3] @ np.sin(phase)], 1)
    yield Launch((n,), (256,), Out(want.astype(F32), atol=32 * EPS32 * abs(samples[:, 3]).sum()), *xyz, samples, count)


def blur_rows(rng: Generator, large: bool) -> Case:
    width, height = (3000, 1500) if large else (400, 150)
    a, weights = uniform(rng, height, width), uniform(rng, 25)
    want = sliding_window_view(np.pad(a.astype(F64), ((0, 0), (12, 12))), 25, 1) @ weights.astype(F64)
    out = Out(want.astype(F32), atol=8 * EPS32 * abs(weights).sum())
    yield Launch((width, height), (128, 1), out, a, weights, width)


def tridiagonal(rng: Generator, large: bool) -> Case:
    count, n = (1 << 15, 60) if large else (1 << 9, 30)
    off, x = uniform(rng, n, count, dtype=F64), uniform(rng, n, count, dtype=F64)
    diagonal = uniform(rng, n, count, lo=3, hi=4, dtype=F64)
    padded = np.pad(x, ((1, 1), (0, 0)))
    rhs = diagonal * x + off * (padded[:-2] + padded[2:])
    yield Launch((count,), (64,), Out(x, atol=32 * EPS64), off, diagonal, rhs, n)


def block_match(rng: Generator, large: bool) -> Case:
    width, height = (640, 480) if large else (96, 64)
    frame, previous = rng.integers(0, 256, (height, width), U8), rng.integers(0, 256, (height + 16, width + 16), U8)
    best = np.full((height // 8, width // 8), 0xFFFFFFFF, U32)
    for dy, dx in np.ndindex(16, 16):
        difference = abs(frame.astype(I32) - previous[dy : dy + height, dx : dx + width])
        sums = difference.reshape(height // 8, 8, width // 8, 8).sum((1, 3)).astype(U32)
        best = np.minimum(best, sums << 8 | dy << 4 | dx)
    yield Launch((2 * width, 2 * height), (16, 16), Out(best), frame, previous, width)


def ntt_stage(rng: Generator, large: bool) -> Case:
    log_n, prime = (19 if large else 14), 998244353
    start, twiddles = rng.integers(0, prime, (2, 1 << log_n), U32)
    values = start.astype(np.int64)
    for stage in range(log_n):
        a, b = values.reshape(-1, 2, 1 << stage).swapaxes(0, 1)
        b = b * twiddles[1 << stage : 2 << stage] % prime
        values = np.stack([(a + b) % prime, (a - b) % prime], 1).ravel()
    data = Out(values.astype(U32), init=start)
    for stage in range(log_n):
        yield Launch((1 << (log_n - 1),), (128,), data, twiddles, prime, stage)


def nearest_hamming(rng: Generator, large: bool) -> Case:
    n, count = (8192, 2000) if large else (512, 300)
    queries, known = words(rng, n, 8), words(rng, count, 8)
    distances = np.stack([np.bitwise_count(queries ^ row).sum(1, I32) for row in known])
    want = np.stack([distances.min(0), distances.argmin(0)], 1).astype(I32)
    yield Launch((n,), (64,), Out(want), queries, known, count)


def back_project(rng: Generator, large: bool) -> Case:
    side, angles = (384, 120) if large else (96, 24)
    bins = 3 * side // 2
    sinogram, turns = uniform(rng, angles, bins), np.arange(angles) * np.pi / angles
    directions = np.stack([np.cos(turns), np.sin(turns)], 1).astype(F32)
    y, x = np.indices((side, side)) - side // 2
    want = sum(np.interp(x * c + y * s + bins // 2, np.arange(bins), row) for (c, s), row in zip(directions, sinogram))
    out = Out(np.asarray(want, F32), atol=angles * bins * EPS32)
    yield Launch((side, side), (16, 16), out, sinogram, directions, angles, bins)
