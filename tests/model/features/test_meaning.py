"""When the default text model is worth running."""

import numpy as np
import polars as pl
import pytest

from moalign.model.features.embedding import choose_sources
from moalign.model.features.meaning import FEW_LABELS
from moalign.model.graph.sides import Side
from moalign.model.readers.build import Tables, build_graph
from moalign.model.settings import Settings


def embeds(attribute, left, right, **settings):
    def graph(side):
        texts = pl.Series((left, right)[side])
        facts = pl.DataFrame({"id": [f"e{n}" for n in range(len(texts))], "text": texts})
        facts = facts.select("id", attribute=pl.lit(attribute), text="text")
        return build_graph(Tables(facts=facts), side)

    return choose_sources([*map(graph, Side)], Settings(**settings), "cpu").text is not None


def titles(word, seed):
    numbers = np.random.default_rng(seed).integers(300, size=(FEW_LABELS, 3))
    return [" ".join(f"{word}{number}" for number in row) for row in numbers]


def test_a_few_titles_are_embedded():
    assert embeds("title", ["red sofa", "desk lamp"], ["red couch", "desk lamp"])


@pytest.mark.parametrize(("other", "wanted"), [("word", False), ("mot", True)])
def test_many_titles_are_embedded_only_across_vocabularies(other, wanted):
    assert embeds("title", titles("word", 0), titles(other, 1)) == wanted


def test_people_are_embedded_only_across_scripts_or_on_request():
    names = ["Tolstoy", "Chekhov"]
    assert not embeds("surname", names, names)
    assert embeds("surname", names, ["Толстой", "Чехов"])
    assert embeds("surname", names, names, embed="labels")
