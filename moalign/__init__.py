"""Find the entities that are the same, in knowledge graphs or tables. See docs/python.md.

    result = moalign.link(left, right)
    result.joined()
    moalign.dedupe(table).clusters()

Each name is imported when it is first used, so that importing the package is instant.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from moalign.client import Client, ServiceError
    from moalign.index.errors import BundleError, MoAlignError
    from moalign.linking import dedupe, link, open
    from moalign.model.errors import InputError
    from moalign.model.live.errors import ConflictError, NotFoundError
    from moalign.result import Result

__all__ = [
    "BundleError",
    "Client",
    "ConflictError",
    "InputError",
    "MoAlignError",
    "NotFoundError",
    "Result",
    "ServiceError",
    "dedupe",
    "link",
    "open",
]

_HOMES = {
    "BundleError": "index.errors",
    "Client": "client",
    "ConflictError": "model.live.errors",
    "InputError": "model.errors",
    "MoAlignError": "index.errors",
    "NotFoundError": "model.live.errors",
    "Result": "result",
    "ServiceError": "client",
    "dedupe": "linking",
    "link": "linking",
    "open": "linking",
}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'moalign' has no attribute '{name}'")
    return getattr(import_module(f"moalign.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return __all__
