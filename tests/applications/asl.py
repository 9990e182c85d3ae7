"""Runs one of ASL's examples on this environment's driver and on PoCL, and compares the fields that they write.

python asl.py EXAMPLE POCL_LIBRARY
"""

import itertools
import os
import subprocess
import sys
import tempfile
import time
import zlib
from pathlib import Path
from xml.etree import ElementTree

import numpy as np

# The initial fields and the next ones. Many examples would go on for hours.
OUTPUTS = 2
# As a share of the field's largest magnitude.
TOLERANCE = 1e-4
CUBE = "--size=20 20 20,--dx=1,--dt=0.01,--bulk_modulus=10,--shear_modulus=5,--rho=1,--g=-0.1 0 0"
CUBE += ",--num_iterations=400,--num_it_out=200"
ARGUMENTS = {
    # These three lack defaults.
    "cubeGravity": CUBE,
    "cubeIncompressibleGravity": CUBE,
    "levelSetFacetedGrowth": "--parameters=levelSetFacetedGrowth.ini",
    # Their own spacings put nodes exactly on the wall, and rounding then decides the side.
    "multiphase_flow": "--dx=0.00313",
    "multicomponent_flow": "--dx=0.00213,--nu=4.5e-7",
}
# Its kernel stores variables that it has not set.
UNDEFINED = ("levelSetFacetedGrowth", "vel")
# PoCL refuses a kernel of the first, and the second has a race. Their fields need only be finite.
INCOMPARABLE = ("flowKDPGrowth", "surfaceFlux")


def run(example, folder, variables):
    for settings in example.parent.glob("*.ini"):
        (folder / settings.name).write_bytes(settings.read_bytes())
    command = [example, *filter(None, ARGUMENTS.get(example.name, "").split(","))]
    # Some examples read buffers that they never wrote. This has glibc clear them.
    environment = os.environ | variables | {"MALLOC_PERTURB_": "255"}
    with subprocess.Popen(command, cwd=folder, env=environment) as process:
        while process.poll() is None and len(list(folder.glob("*.vti"))) <= OUTPUTS:
            time.sleep(0.02)
        assert not process.poll(), f"it ends with status {process.returncode}"
        process.kill()
    return [read_fields(path) for number in range(OUTPUTS) for path in sorted(folder.glob(f"*_{number}.vti"))]


def read_fields(path):
    """After the XML, each array has three sizes, those of its compressed blocks, and the blocks."""
    head, _, data = path.read_bytes().partition(b'<AppendedData encoding="raw">')
    data, root, fields = data.partition(b"_")[2], ElementTree.fromstring(head + b"</VTKFile>"), {}
    shape = [int(last) + 1 for last in root.find("ImageData").get("WholeExtent").split()[::-2]]
    # Without the ghost nodes around it, whose edges nothing bounds.
    domain = tuple(slice(1, -1) if size > 2 else slice(None) for size in shape)
    for array in root.iter("DataArray"):
        start = int(array.get("offset"))
        count = int.from_bytes(data[start : start + 4], "little")
        bounds = np.cumsum([start + 4 * (3 + count), *np.frombuffer(data, "<u4", count, start + 12)])
        blocks = (zlib.decompress(data[first:last]) for first, last in itertools.pairwise(bounds))
        values = np.frombuffer(b"".join(blocks), array.get("type").lower())
        fields[array.get("Name")] = values.reshape(*shape, -1)[domain]
    return fields


def main(example, pocl):
    # PoCL otherwise refuses to subtract a literal from a vector of floats where doubles are disabled.
    peer = {"OCL_ICD_VENDORS": pocl, "POCL_EXTRA_BUILD_FLAGS": "-cl-single-precision-constant"}
    # Some kernels write past a buffer's end. With pages of its own, that mostly spares PoCL's heap.
    peer["MALLOC_MMAP_THRESHOLD_"] = "4096"
    with tempfile.TemporaryDirectory() as first, tempfile.TemporaryDirectory() as second:
        ours = run(example, Path(first), {})
        theirs = ours if example.name in INCOMPARABLE else run(example, Path(second), peer)
    assert ours, "it writes no fields"
    errors = {}
    for our_fields, their_fields in zip(ours, theirs, strict=True):
        # Outside the medium, values grow without bound and are not used.
        is_inside = their_fields.get("map-0", np.ones(1)) > 0
        for name in their_fields:
            if (example.name, name) == UNDEFINED:
                continue
            got, expected = (np.where(is_inside, fields[name], 0) for fields in (our_fields, their_fields))
            assert np.isfinite(got).all() and np.isfinite(expected).all(), f"{name} is not finite"
            error = np.abs(got - expected).max() / (np.abs(expected).max() or 1)
            errors[name] = max(errors.get(name, 0), error)
    summary = ["finite"] if theirs is ours else [f"{name} {error:.1g}" for name, error in errors.items()]
    print(f"{example.name}, {len(ours)} outputs:", *summary)
    assert max(errors.values()) <= TOLERANCE


if __name__ == "__main__":
    main(Path(sys.argv[1]).resolve(), sys.argv[2])
