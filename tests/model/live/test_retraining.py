from dataclasses import replace

import numpy as np

from moalign.model.graph.record import Neighbour, Record
from moalign.model.graph.sides import Side
from moalign.model.inference.saving import save
from moalign.model.live.aligner import Aligner
from moalign.model.live.changes import ABSORBED
from moalign.model.live.model import Model
from moalign.model.live.retraining import with_journal
from moalign.model.readers.read import read_graphs
from moalign.model.training.trainer import train

NO_PAIRS = np.empty((0, 2), int)


def named(graphs, pairs):
    return {
        tuple(g.entities["id"][int(n)] for g, n in zip(graphs, pair, strict=True)) for pair in pairs
    }


def test_without_a_journal_the_input_is_untouched(bundle, aligner):
    version = aligner.version
    given = with_journal(bundle, version.graphs, version.seeds, version.seeds[:2])
    assert given.graphs is version.graphs
    assert (len(given.certain), len(given.forbidden), given.notes) == (2, 0, ())


def test_a_version_trained_beside_another_journal_hides_no_change(aligner):
    aligner.add(Side.LEFT, "new", Record(text="green gadget"))
    foreign = replace(aligner.version, hashes={ABSORBED: str(aligner.revision + 1)})
    assert Aligner(
        Model.of(replace(aligner.model.predictor, version=foreign)), aligner.journal
    ).has("new")


def test_changes_become_data_and_outlive_the_version(
    bundle, aligner, sure, seed, quick_settings, sample_folder
):
    old, (gone, widow), refused, odd = aligner.version, sure[0], sure[1], (sure[2][0], seed[1])
    aligner.add(Side.LEFT, "new", aligner.record(gone))
    aligner.remove(gone)
    aligner.decide(*refused, "different")
    aligner.decide(*odd, "same")
    aligner.decide(*sure[3], "different")
    aligner.undo(*sure[3])
    withheld = {right: aligner.record(left) for left, right in sure[4::10]}
    for left, _ in sure[4::10]:
        aligner.remove(left)

    given = with_journal(bundle, read_graphs([sample_folder]).graphs, old.seeds, NO_PAIRS)
    assert named(given.graphs, given.certain) == {odd}
    assert named(given.graphs, given.forbidden) == {refused}
    assert named(given.graphs, given.seeds) == named(old.graphs, old.seeds) - {seed}
    assert "1 seeds give way" in given.notes[-1]
    aligner.add(Side.LEFT, "during training", Record(neighbours=(Neighbour(refused[0]),)))
    options = {"certain": given.certain, "forbidden": given.forbidden, "hashes": given.hashes}
    settings = quick_settings.model_copy(update={"steps": 5})
    save(train(given.graphs, given.seeds, settings, device="cpu", **options), bundle)

    new = Aligner.open(bundle, "cpu")
    assert not new.has(gone)
    assert (new.entity("new").added, new.align("new").match) == (False, widow)
    encodings = new.encode(Side.LEFT, list(withheld.values()))
    assert np.mean([e.candidates[0].id for e in encodings] == np.array(list(withheld))) >= 0.8
    assert new.entity("during training").added
    assert refused[1] not in [c.id for c in new.align(refused[0], top_k=100).candidates]
    assert (new.align(odd[0]).match, new.align(odd[0]).source) == (odd[1], "decision")
    new.undo(*odd)
    assert new.align(odd[0]).match != odd[1]
    assert new.pair(*odd).probability <= 0.5
    new.decide(*odd, "same")
    assert new.align(odd[1]).match == odd[0]
