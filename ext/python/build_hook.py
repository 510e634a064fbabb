"""Has make build the extension for the wheel. CUDA, CUDA_ARCH and the rest come from the
environment. A wheel may be installed on another machine, so by default it is for every card."""

import os
import subprocess
import sysconfig
from typing import Any

from hatchling.builders.hooks.plugin.interface import BuildHookInterface


# The number of type parameters differs between releases of hatchling.
class MakeHook(BuildHookInterface):  # type: ignore[type-arg]
    def initialize(self, version: str, build_data: dict[str, Any]) -> None:
        jobs = len(os.sched_getaffinity(0))
        environment = {**os.environ, "CUDA_ARCH": os.environ.get("CUDA_ARCH") or "all"}
        command = ["make", f"-j{jobs}", "python-library"]
        subprocess.run(command, cwd=self.root, env=environment, check=True)
        # SQLite loads the library, not Python, so any Python 3 on this platform will do.
        platform = sysconfig.get_platform().replace("-", "_").replace(".", "_")
        build_data["tag"] = f"py3-none-{platform}"
        build_data["pure_python"] = False
