"""The types and properties that a query may name.

A query describes an entity as the other graph would, so its properties are that graph's
attributes and relations. Its types narrow the results, so they are the searched graph's.
"""

from collections.abc import Iterable
from typing import Literal

from moalign.app.service.routes.reconcile.protocol import Named
from moalign.model.errors import InputError
from moalign.model.graph.graph import categories
from moalign.model.graph.names import local_name
from moalign.model.graph.sides import Side
from moalign.model.inference.version import Version

ANY_TYPE = Named(id="moalign:entity", name="Any entity")

# OpenRefine 3.6 writes a type's id and name into its own page as HTML.
_NO_MARKUP = str.maketrans("<>", "\N{FULLWIDTH LESS-THAN SIGN}\N{FULLWIDTH GREATER-THAN SIGN}")


def as_types(names: Iterable[str]) -> list[Named]:
    return [
        Named(id=name.translate(_NO_MARKUP), name=local_name(name).translate(_NO_MARKUP))
        for name in names
    ]


def types(version: Version, searched: Side) -> list[Named]:
    return [ANY_TYPE, *as_types(categories(version.graphs[searched].types["type"]))]


def properties(version: Version, searched: Side) -> list[Named]:
    source = version.graphs[searched.other]
    compared = {mine: theirs for theirs, mine in _counterparts(version, searched).items()}
    return [
        Named(
            id=name,
            name=local_name(name),
            description=f"compared with {local_name(compared[name])}" if name in compared else None,
        )
        for name in dict.fromkeys([*source.attributes, *categories(source.edges["relation"])])
    ]


def resolve(
    version: Version, searched: Side, pid: str
) -> tuple[Literal["attribute", "relation"], str]:
    """What a property id stands for. The searched graph's names serve for their counterparts."""
    source = version.graphs[searched.other]
    relations = categories(source.edges["relation"])

    def find(name: str) -> tuple[Literal["attribute", "relation"], str] | None:
        if name in relations:
            return "relation", name
        return ("attribute", known) if (known := source.attribute_named(name)) else None

    own = version.graphs[searched].attribute_named(pid)
    if found := find(pid) or find(_counterparts(version, searched).get(own or pid, pid)):
        return found
    if own or pid in categories(version.graphs[searched].edges["relation"]):
        return "attribute", pid  # real, but with nothing to compare: it is reported as ignored
    raise InputError(f'No graph has a property "{pid}". Pick one that is suggested.', "properties")


def _counterparts(version: Version, searched: Side) -> dict[str, str]:
    """The other graph's names by the searched one's, where units and direction agree."""
    plain = [each for each in version.summary.correspondences if not each.note]
    pairs = [(each.left, each.right) for each in reversed(plain)]  # so that the best one stays
    return {pair[searched]: pair[searched.other] for pair in pairs}
