"""What a name alone says, and how properties change it."""

import math
from types import SimpleNamespace
from unittest.mock import Mock

import numpy as np
import polars as pl
import pytest

from moalign.app.service.routes.reconcile.names import reliability, weigh
from moalign.model.live.trained import Score


def scores(**log_odds):
    return {id: Score(0.0, 0.0, value) for id, value in log_odds.items()}


def test_reliability_is_the_share_of_unique_namesakes_that_are_linked():
    labels = (
        ["Åre", "Bath", "Cork", "Derry", "Derry", None],
        ["ARE", "bath", "Cork", "Derry", "Ely", None],
    )
    tables = [pl.DataFrame({"label": each, "alignable": True}) for each in labels]
    rows = np.arange(6)
    version = Mock(
        graphs=[SimpleNamespace(entities=table) for table in tables],
        ranking=SimpleNamespace(left=rows, right=rows, accepted=rows != 2),
    )
    assert reliability(version) == (2 + 1) / (3 + 2)  # Åre and Bath, but not Cork


def test_a_name_stands_in_where_the_matcher_is_less_sure():
    seen = scores(a=-5, b=0)
    assert weigh({"a": 1.0}, 0.98, seen, seen).odds == pytest.approx(
        {"a": 98, "b": 1}
    )  # and none: 1


def test_namesakes_are_equals_whatever_the_matcher_makes_of_the_name():
    seen = scores(a=math.log(900), b=math.log(100))
    odds = weigh({"a": 0.5, "b": 0.5}, 0.98, seen, seen).odds
    assert odds == pytest.approx({"a": 500, "b": 500})


def test_a_namesake_that_only_the_other_graph_has_halves_the_chance():
    seen = scores(a=20)
    assert weigh({"a": 0.5}, 0.98, seen, seen).odds == pytest.approx({"a": 1})


def test_properties_tell_namesakes_apart_and_can_contradict_a_name():
    weighed = weigh({"a": 0.5, "b": 0.5}, 0.98, scores(a=-3, b=-6), scores(a=-5, b=-5))
    assert weighed.odds == pytest.approx({"a": 24.5 * math.exp(2), "b": 24.5 * math.exp(-1)})
    assert weighed.disputed == {"b"}


def test_another_entity_is_disputed_only_if_some_entity_has_the_name():
    seen = scores(a=0, b=20)
    assert weigh({"a": 1.0}, 0.98, seen, seen).disputed == {"b"}
    assert weigh({}, 0.98, seen, seen).disputed == set()
