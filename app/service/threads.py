"""The threads that do model work.

A request is small work, so each keeps to one core. Split over several it gains little, and when
another process takes one of them, the parts wait for each other and it takes ten times as long.
"""

from concurrent.futures import ThreadPoolExecutor

import faiss
import torch


def pool(size: int, name: str) -> ThreadPoolExecutor:
    return ThreadPoolExecutor(size, f"moalign-{name}", faiss.omp_set_num_threads, (1,))


def limit_cores(count: int) -> None:
    """For torch in the whole process, before its pools start work."""
    torch.set_num_threads(count)
