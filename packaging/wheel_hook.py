"""Builds the driver with Cargo, and puts it where the ICD loader in PyOpenCL's wheel looks."""

import json
import platform
import subprocess
from pathlib import Path
from typing import Any

from hatchling.builders.hooks.plugin.interface import BuildHookInterface


class CargoHook(BuildHookInterface):  # type: ignore[misc]
    def initialize(self, version: str, build_data: dict[str, Any]) -> None:
        subprocess.run(["cargo", "build", "--release", "--locked"], cwd=self.root, check=True)
        metadata = subprocess.check_output(["cargo", "metadata", "--format-version=1", "--no-deps"], cwd=self.root)
        built = Path(json.loads(metadata)["target_directory"], "release")
        build_data["force_include"][str(built / "libcranecl.so")] = "pyopencl/.libs/libcranecl.so"
        build_data["force_include"]["packaging/cranecl.icd"] = "pyopencl/.libs/cranecl.icd"
        build_data["shared_scripts"][str(built / "cranecl")] = "cranecl"
        build_data["pure_python"] = False
        # The library needs only the C runtime, in the version that it was linked with or a later one.
        libc, release = platform.libc_ver()
        system = "manylinux_" + release.replace(".", "_") if libc == "glibc" else "linux"
        build_data["tag"] = f"py3-none-{system}_{platform.machine()}"
