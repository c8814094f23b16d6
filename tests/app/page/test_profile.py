"""How two entities are laid side by side."""

from moalign.app.page.profile import comparison, facing, profile
from moalign.model.findings import Correspondence
from moalign.model.graph.record import Neighbour, Record
from moalign.model.graph.sides import Side
from moalign.model.live.aligner import Aligner


def test_each_field_faces_its_best_counterpart_or_its_namesake():
    left = [("name", "value"), ("alias", "value"), ("year", "value"), ("made_by", "out")]
    right = [("produces", "in"), ("produces", "out"), ("year", "value"), ("title", "value")]
    learned = [
        Correspondence("attribute", "name", "title", 0.8, 100),
        Correspondence("attribute", "alias", "title", 1.0, 3),
        Correspondence("relation", "made_by", "produces", 0.9, 50, "inverse"),
    ]
    assert facing(left, right, learned) == [
        (("name", "value"), ("title", "value")),
        (("year", "value"), ("year", "value")),
        (("made_by", "out"), ("produces", "in")),
    ]


def test_a_neighbour_is_in_common_only_while_it_is_linked(bundle):
    aligner = Aligner.open(bundle)

    def in_common():
        pair = comparison(aligner, "L99", "R210")
        fields = pair.left.fields + pair.right.fields
        return {value.id for field in fields for value in field.values if value.shared}

    assert {"L164", "R154"} <= in_common()
    aligner.decide("L164", "R154", "different")
    assert not {"L164", "R154"} & in_common()


def test_a_long_list_of_values_is_cut_and_counted(bundle):
    aligner = Aligner.open(bundle)
    aligner.add(Side.LEFT, "many", Record(attributes={"name": tuple("abcdefghijklmnopqrst")}))
    [field] = profile(aligner, "many", Side.LEFT).fields
    assert (len(field.values), field.more) == (12, 8)


def test_a_removed_neighbour_is_no_longer_shown(bundle):
    aligner = Aligner.open(bundle)
    aligner.remove("L164", Side.LEFT)
    shown = {v.id for field in comparison(aligner, "L99", "R210").left.fields for v in field.values}
    assert "L164" not in shown and len(shown) > 1


def test_a_mutual_relation_is_shown_once(bundle):
    aligner = Aligner.open(bundle)
    edges = [("L4", "has_part", "out"), ("L4", "has_part", "in"), ("L99", "made_by", "in")]
    aligner.add(Side.LEFT, "new", Record(tuple(Neighbour(*edge) for edge in edges)))
    fields = profile(aligner, "new", Side.LEFT).fields
    assert [(each.name, each.kind) for each in fields] == [("has_part", "out"), ("made_by", "in")]
