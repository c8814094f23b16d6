import pytest

from moalign.model.readers.options import ReadOptions
from moalign.model.readers.read import read_sources
from moalign.model.readers.records import record_of


@pytest.fixture
def write(tmp_path):
    """Writes text or bytes to a file under tmp_path, and returns its path."""

    def write(name, content):
        path = tmp_path / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return path

    return write


@pytest.fixture
def read(write):
    """Reads one graph from a path, or from the content of a file."""

    def read(content, name="table.csv", **options):
        path = write(name, content) if isinstance(content, str | bytes) else content
        return read_sources([path], ReadOptions(**options))[0]

    return read


@pytest.fixture
def values():
    """A source's facts as {id: {attribute: value or values}}, with numbers where there are any."""

    def values(source):
        graph, found = source.graph, {id: {} for id in source.graph.entities["id"]}
        for entity, name, text, number in graph.facts.iter_rows():
            value = text if number is None else round(number, 4)
            found[graph.entities["id"][entity]].setdefault(name.lower(), []).append(value)
        return {
            id: {name: held[0] if len(held) == 1 else held for name, held in facts.items()}
            for id, facts in found.items()
        }

    return values


@pytest.fixture
def edges():
    """A source's edges as a set of (head id, relation, tail id)."""

    def edges(source):
        graph = source.graph
        return {
            (id, other.relation, other.id)
            for entity, id in enumerate(graph.entities["id"])
            for other in record_of(graph, entity).neighbours
            if other.direction == "out"
        }

    return edges
