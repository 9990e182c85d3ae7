"""Inputs and references: NAME(rng, large) yields the launches of NAME.cl."""

import hashlib

import numpy as np
from numpy.random import Generator
from spec import EPS32, EPS64, F32, F64, I32, U8, U32, Array, Case, Image, Launch, Local, Out, uniform, words


def triad(rng: Generator, large: bool) -> Case:
    n = 3 << 22 if large else 1 << 16
    b, c = uniform(rng, n), uniform(rng, n)
    yield Launch((n,), None, Out((b + F64(0.75) * c).astype(F32), atol=2 * EPS32), b, c, 0.75)


def _product(rng: Generator, n: int) -> tuple[Out, Array, Array, int]:
    a, b = uniform(rng, n, n), uniform(rng, n, n)
    want = (a.astype(F64) @ b).astype(F32)
    return Out(want, atol=16 * EPS32 * (abs(a) @ abs(b))), a, b, n


def sgemm_naive(rng: Generator, large: bool) -> Case:
    n = 600 if large else 150
    yield Launch((n, n), (16, 16), *_product(rng, n))


def sgemm_tiled(rng: Generator, large: bool) -> Case:
    n = 640 if large else 160
    yield Launch((n, n), (16, 16), *_product(rng, n))


def sgemm_blocked(rng: Generator, large: bool) -> Case:
    n = 960 if large else 192
    yield Launch((n // 8, n // 4), (8, 8), *_product(rng, n))


def matvec_rows(rng: Generator, large: bool) -> Case:
    rows, cols = (4096, 4000) if large else (384, 250)
    a, x = uniform(rng, rows, cols, dtype=F64), uniform(rng, cols, dtype=F64)
    yield Launch((rows,), None, Out(a @ x, atol=8 * EPS64 * (abs(a) @ abs(x))), a, x, cols)


def transpose(rng: Generator, large: bool) -> Case:
    width, height = (3000, 2500) if large else (360, 250)
    a = uniform(rng, height, width)
    yield Launch((width, height), (16, 16), Out(a.T.copy()), a, width, height)


def reduce(rng: Generator, large: bool) -> Case:
    groups, steps = (1000, 32) if large else (90, 8)
    a = uniform(rng, steps, groups, 256, lo=0)
    want = Out(a.sum((0, 2), F64).astype(F32), rtol=(steps + 9) * EPS32 / 2)
    yield Launch((groups * 256,), (256,), want, a, Local(256 * 4), a.size)


def scan(rng: Generator, large: bool) -> Case:
    groups = 4096 if large else 128
    a = words(rng, groups, 512)
    sums = a.cumsum(1, U32)
    yield Launch((groups * 256,), (256,), Out(sums - a), Out(sums[:, -1].copy()), a, Local(512 * 4))


def bitonic(rng: Generator, large: bool) -> Case:
    """All the steps of one stage: bitonic runs become sorted runs, rising and falling in turn."""
    n = 1 << 20 if large else 1 << 15
    stage = n // 4
    halves = np.sort(words(rng, 8, stage // 2))
    halves[1::2] = halves[1::2, ::-1]
    want = np.sort(halves.reshape(4, stage))
    want[1::2] = want[1::2, ::-1]
    keys = Out(want, init=halves)
    for step in range(1, stage.bit_length()):
        yield Launch((n,), (256,), keys, stage, stage >> step)


def histogram(rng: Generator, large: bool) -> Case:
    n, groups = (6_000_000, 500) if large else (200_000, 32)
    data = rng.normal(128, 45, n).clip(0, 255).astype(U8)
    want = Out(np.bincount(data, minlength=256).astype(U32), init=np.zeros(256))
    yield Launch((groups * 128,), (128,), want, data, n)


def conv2d(rng: Generator, large: bool) -> Case:
    width, height = (1920, 1080) if large else (300, 200)
    a, weights = uniform(rng, height, width), uniform(rng, 5, 5)
    padded = np.pad(a.astype(F64), 2)
    want = sum(w * padded[y : y + height, x : x + width] for (y, x), w in np.ndenumerate(weights))
    out = Out(np.asarray(want, F32), atol=8 * EPS32 * abs(weights).sum())
    yield Launch((width, height), (16, 16), out, a, weights, width, height, 2)


def stencil3d(rng: Generator, large: bool) -> Case:
    nx, ny, nz = (256, 192, 160) if large else (64, 24, 24)
    a = uniform(rng, nz, ny, nx, dtype=F64)
    want = a.copy()
    inner = (slice(1, -1),) * 3
    sides = sum(np.roll(a, shift, axis)[inner] for axis in range(3) for shift in (1, -1))
    want[inner] = 0.4 * a[inner] + 0.1 * sides
    yield Launch((nx, ny, nz), None, Out(want, atol=4 * EPS64), a, F64(0.4), F64(0.1), nx, ny, nz)


def nbody(rng: Generator, large: bool) -> Case:
    n, softening = 6144 if large else 768, 2.0**-7
    bodies = np.hstack([uniform(rng, n, 3), uniform(rng, n, 1, lo=0.5)])
    p, mass = bodies[:, :3].astype(F64), bodies[:, 3]
    want, scale, norms = np.zeros((n, 4)), np.zeros((n, 1)), (p * p).sum(1)
    for rows in np.split(np.arange(n), n // 32):
        squared = norms[rows, None] + norms - 2 * p[rows] @ p.T + softening
        pull = mass / squared
        weight = pull / np.sqrt(squared)
        want[rows, :3] = weight @ p - weight.sum(1, keepdims=True) * p[rows]
        scale[rows, 0] = pull.sum(1)
    out = Out(want.astype(F32), atol=np.sqrt(n) * EPS32 * scale)
    yield Launch((n,), (128,), out, bodies, Local(128 * 16), n, softening)


def mandelbrot(rng: Generator, large: bool) -> Case:
    """Orbits amplify rounding, so the reference carries an error bound along each of them.

    A pixel must be exact up to the first step at which that bound makes its escape uncertain.
    """
    pitch, limit = 2.0**-8.5 if large else 2.0**-6, 256
    pitch = round(pitch * 2**16) / 2**16  # with these corners every c is exact in float
    left, top = (np.array([-2.1, -1.2]) * 2**16 + rng.integers(0, 2000, 2)).round() / 2**16
    width, height = (1024, 896) if large else (192, 160)
    c = (left + np.arange(width) * pitch + 1j * (top + np.arange(height)[:, None] * pitch)).ravel()
    low, high = np.full(c.size, limit), np.full(c.size, limit)
    deep_inside = (abs(1 - np.sqrt(1 - 4 * c)) < 0.98) | (abs(c + 1) < 0.24)
    live = np.flatnonzero(~deep_inside)
    c, z, error = c[live], np.zeros(live.size, complex), np.zeros(live.size)
    for count in range(limit):
        size = abs(z)
        done = size + error + 2 * EPS32 > 2
        low[live[done]] = count
        high[live[size - error - 2 * EPS32 > 2]] = count
        error = (2 * size + error) * error + 2 * EPS32 * (size * size + abs(c))
        live, c, z, error = live[~done], c[~done], z[~done], error[~done]
        z = z * z + c
    out = Out(((low + high + 1) // 2).astype(I32), atol=((high - low + 1) // 2).astype(U8))
    yield Launch((width, height), None, out, float(left), float(top), pitch, limit)


def black_scholes(rng: Generator, large: bool) -> Case:
    def cdf(x: Array) -> Array:
        series = np.polyval(
            [1.3302744, -1.8212560, 1.7814779, -0.35656378, 0.31938153, 0], 1 / (1 + 0.2316419 * abs(x))
        )
        tail = np.exp(-0.5 * x * x) * series / np.sqrt(2 * np.pi)
        return np.asarray(np.where(x > 0, 1 - tail, tail))

    n, rate, sigma = 2_000_000 if large else 32_000, 0.03125, 0.3125
    inputs = [uniform(rng, n, lo=lo, hi=hi) for lo, hi in ((10, 100), (10, 100), (0.25, 5))]
    s, k, t = (a.astype(F64) for a in inputs)
    spread, discounted = sigma * np.sqrt(t), k * np.exp(-rate * t)
    d1 = (np.log(s / k) + (rate + sigma**2 / 2) * t) / spread
    call = s * cdf(d1) - discounted * cdf(d1 - spread)
    atol = 8 * EPS32 * (inputs[0] + inputs[1])
    outs = [Out(price.astype(F32), atol=atol) for price in (call, call - s + discounted)]
    yield Launch((n // 8,), (128,), *outs, *inputs, rate, sigma, n)


def great_circle(rng: Generator, large: bool) -> Case:
    n = 1 << 20 if large else 1 << 14
    places = uniform(rng, n + 1, 2, dtype=F64) * [np.pi / 2, np.pi]
    lat, lon = places.T
    unit = np.stack([np.cos(lat) * np.cos(lon), np.cos(lat) * np.sin(lon), np.sin(lat)], 1)
    want = np.arctan2(np.linalg.norm(np.cross(unit[1:], unit[0]), axis=1), unit[1:] @ unit[0])
    yield Launch((n,), None, Out(want, rtol=6 * EPS64, atol=16 * EPS64), places[1:], *places[0])


def sha256(rng: Generator, large: bool) -> Case:
    n = 1 << 19 if large else 1 << 12
    messages = words(rng, n, 8)
    raw = messages.astype(">u4").tobytes()
    digests = b"".join(hashlib.sha256(raw[i : i + 32]).digest() for i in range(0, len(raw), 32))
    yield Launch((n,), (64,), Out(np.frombuffer(digests, ">u4").astype(U32)), messages)


def monte_carlo(rng: Generator, large: bool) -> Case:
    n, draws = (1 << 15, 128) if large else (1 << 11, 32)
    key, mask = words(rng, 2), 0xFFFFFFFF
    hits, too_close = np.zeros(n, I32), np.zeros(n, I32)
    for draw in range(draws):
        x, y, z, w = np.array(np.broadcast_arrays(np.arange(n), draw, 0, 0), np.uint64)
        for r in range(10):
            k0, k1 = (int(key[0]) + r * 0x9E3779B9) & mask, (int(key[1]) + r * 0xBB67AE85) & mask
            p0, p1 = x * 0xD2511F53, z * 0xCD9E8D57
            x, y, z, w = (p1 >> 32) ^ y ^ k0, p1 & mask, (p0 >> 32) ^ w ^ k1, p0 & mask
        for u, v in ((x, y), (z, w)):
            squared = ((u >> 8) ** 2 + (v >> 8) ** 2) / 2**48
            hits += squared < 1
            too_close += abs(squared - 1) < 2 * EPS32
    yield Launch((n,), (64,), Out(hits, atol=too_close), key[0], key[1], draws)


def spmv_csr(rng: Generator, large: bool) -> Case:
    rows = 400_000 if large else 5000
    lengths = rng.geometric(1 / 17, rows) - 1
    row = np.repeat(np.arange(rows), lengths)
    columns = ((row + rng.integers(-20_000, 20_000, row.size)) % rows).astype(I32)
    values, x = uniform(rng, row.size), uniform(rng, rows)
    terms = values.astype(F64) * x[columns]
    out = Out(np.bincount(row, terms, rows).astype(F32), atol=8 * EPS32 * np.bincount(row, abs(terms), rows))
    row_start = np.append(0, lengths.cumsum()).astype(I32)
    yield Launch((rows,), (128,), out, row_start, columns, values, x, rows)


def kmeans(rng: Generator, large: bool) -> Case:
    n, clusters, features = 250_000 if large else 5000, 24, 20
    points, centres = uniform(rng, n, features), uniform(rng, clusters, features)
    c = centres.astype(F64)
    score = (c * c).sum(1) - 2 * points @ c.T
    labels = score.argmin(1).astype(I32)
    ties = np.diff(np.sort(score)[:, :2])[:, 0] < 1e-4
    points[ties] = centres[labels[ties]]  # rounding must not be able to change a label
    yield Launch((n,), (256,), Out(labels), points.T, centres, n, clusters, features)


def lbm(rng: Generator, large: bool) -> Case:
    nx, ny, nz = (128, 60, 50) if large else (32, 12, 12)
    omega = 1.625
    half = [(1, 0, 0), (0, 1, 0), (0, 0, 1), (1, 1, 0), (1, -1, 0), (1, 0, 1), (1, 0, -1), (0, 1, 1), (0, 1, -1)]
    c = np.array([(0, 0, 0)] + [sign * np.array(v) for v in half for sign in (1, -1)])
    weights = np.array([1 / 3, 1 / 18, 1 / 36])[abs(c).sum(1)].reshape(19, 1, 1, 1)
    src = (weights * uniform(rng, 19, nz, ny, nx, lo=0.8, hi=1.2)).astype(F32)
    solid = (rng.random((nz // 2, ny // 2, nx // 8)) < 0.05).repeat(2, 0).repeat(2, 1).repeat(8, 2)
    f = np.stack([np.roll(plane, v, (2, 1, 0)) for plane, v in zip(src, c)]).astype(F64)
    rho = f.sum(0)
    u = np.tensordot(c.T, f, 1) / rho
    cu = 3 * np.tensordot(c, u, 1)
    equilibrium = weights * rho * (1 - 1.5 * (u * u).sum(0) + cu + cu * cu / 2)
    opposite = [c.tolist().index((-v).tolist()) for v in c]
    want = np.where(solid, f[opposite], f + omega * (equilibrium - f)).astype(F32)
    out = Out(want, rtol=32 * EPS32)
    yield Launch((nx, ny, nz), (32, 2, 2), out, src, solid.astype(U8), nx, ny, nz, omega)


def fft(rng: Generator, large: bool) -> Case:
    batch = 4096 if large else 64
    a = uniform(rng, batch, 2 * 512)
    want = np.fft.fft(a.astype(F64).view(complex)).view(F64).astype(F32)
    twiddles = np.exp(-2j * np.pi * np.arange(256) / 512).astype(np.complex64)
    yield Launch((batch * 256,), (256,), Out(want, atol=16 * EPS32 * np.sqrt(512)), a, twiddles)


def yuv_to_rgb(rng: Generator, large: bool) -> Case:
    width, height = (2560, 1440) if large else (320, 240)
    yuva = rng.integers(0, 256, (height * width, 4), U8)
    matrix = [[1.164, 1.164, 1.164, 0], [0, -0.392, 2.017, 0], [1.596, -0.813, 0, 0], [0, 0, 0, 1]]
    exact = ((yuva - np.array([16.0, 128, 128, 0])) @ np.array(matrix)).clip(0, 255)
    want = exact.round()
    ties = abs(exact - want) > 0.4995  # only these may round either way
    yield Launch((width, height), None, Out(want.astype(U8), atol=ties), yuva)


def image_rotate(rng: Generator, large: bool) -> Case:
    width, height = (1200, 900) if large else (200, 150)
    pixels = rng.integers(0, 256, (height, width, 4), U8)
    angle = rng.uniform(0.45, 0.55)
    cos, sin = F32(np.cos(angle)), F32(np.sin(angle))
    px, py = np.arange(width) + 0.5 - width / 2, np.arange(height)[:, None] + 0.5 - height / 2
    u, v = cos * px - sin * py + width / 2 - 0.5, sin * px + cos * py + height / 2 - 0.5
    want = np.zeros((height, width, 4))
    for x in (np.floor(u), np.floor(u) + 1):
        for y in (np.floor(v), np.floor(v) + 1):
            texels = pixels[y.clip(0, height - 1).astype(int), x.clip(0, width - 1).astype(int)]
            want += texels * ((1 - abs(u - x)) * (1 - abs(v - y)) / 255)[..., None]
    out = Out(want.astype(F32), atol=4 * EPS32 * width)  # the coordinates' rounding dominates
    yield Launch((width, height), (16, 16), out, Image(pixels), cos, sin)


def ray_sphere(rng: Generator, large: bool) -> Case:
    n, count, horizon = 1 << 18 if large else 1 << 12, 48, 100.0
    spheres = np.hstack([uniform(rng, count, 3, lo=-4, hi=4), uniform(rng, count, 1, lo=0.4)])
    direction = rng.normal(size=(n, 3))
    rays = np.zeros((n, 2, 4), F32)  # a float3 takes the room of a float4
    rays[:, 0, :3] = uniform(rng, n, 3, lo=-4, hi=4)
    rays[:, 1, :3] = direction / np.linalg.norm(direction, axis=1, keepdims=True)
    want, doubtful = np.tile([horizon, -1], (n, 1)), np.zeros(n, bool)
    for index, sphere in enumerate(spheres.astype(F64)):
        to_centre = sphere[:3] - rays[:, 0, :3]
        along = np.einsum("ij,ij->i", to_centre, rays[:, 1, :3])
        discriminant = along**2 - np.einsum("ij,ij->i", to_centre, to_centre) + sphere[3] ** 2
        t = np.where(discriminant < 0, -1, along - np.sqrt(abs(discriminant)))
        doubtful |= (abs(discriminant) < 2e-3) | (abs(t) < 2e-3) | (abs(t - want[:, 0]) < 2e-3)
        nearer = (t > 0) & (t < want[:, 0])
        want[nearer, 0], want[nearer, 1] = t[nearer], index
    safe = doubtful.argmin()  # rays that rounding could decide are replaced by one that it cannot
    rays[doubtful], want[doubtful] = rays[safe], want[safe]
    hits = np.array(np.rec.fromarrays(want.T, formats="f4,i4"))
    yield Launch((n,), None, Out(hits, atol=1e-3), rays, spheres, count, horizon)
