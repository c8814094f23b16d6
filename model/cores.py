"""How the libraries' thread pools use the machine. They read this once, when they are imported."""

import math
import os
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path

CGROUP = Path("/sys/fs/cgroup")
QUOTA_FILES = (["cpu.max"], ["cpu/cpu.cfs_quota_us", "cpu/cpu.cfs_period_us"])  # versions 2 and 1


def thread_settings(environment: Mapping[str, str], cgroup: Path = CGROUP) -> dict[str, str]:
    """The variables to add to the `environment`. A user's own stand."""
    # A thread that spins while it waits takes the core from the one that it waits for.
    wanted = {"OMP_WAIT_POLICY": "PASSIVE", "OPENBLAS_THREAD_TIMEOUT": "4"}
    if (cores := _quota(cgroup)) and cores < len(os.sched_getaffinity(0)):
        wanted |= dict.fromkeys(("OMP_NUM_THREADS", "POLARS_MAX_THREADS"), str(cores))
    return {name: value for name, value in wanted.items() if not environment.get(name)}


def _quota(cgroup: Path) -> int | None:
    """The cores' worth of time that a container may use."""
    for names in QUOTA_FILES:
        with suppress(OSError, ValueError):  # no such file; or "max"
            quota, period = (int(n) for name in names for n in (cgroup / name).read_text().split())
            return math.ceil(quota / period) if quota > 0 else None
    return None
