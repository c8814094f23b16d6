"""The threads that do model work, and how many cores each may use.

A request is small work. Split over cores it gains nothing, and when another process takes one of
them, the parts wait for each other and it takes ten times as long. Only the pretrained networks
are large enough to be worth that.
"""

from concurrent.futures import ThreadPoolExecutor

import faiss
import torch

from app.service.settings import ServiceSettings
from model.version import Version


def pool(size: int, name: str) -> ThreadPoolExecutor:
    return ThreadPoolExecutor(size, f"moalign-{name}", faiss.omp_set_num_threads, (1,))


def share_cores(version: Version, settings: ServiceSettings) -> None:
    """For the whole process, before its pools start work."""
    cards = version.sources.text, version.sources.picture
    has_networks = any(card and card.name != "patches" for card in cards)
    share = max(torch.get_num_threads() // settings.workers, 1) if has_networks else 1
    torch.set_num_threads(settings.threads or share)
