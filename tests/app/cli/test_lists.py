"""One list, from the files to next month's."""

import io
import json

import polars as pl

from benchmarks.generated.tables import Recipe, lists
from benchmarks.lists import pairwise

QUICK = ("--set", "text_model=none", "--set", "width=32", "--set", "rounds=3")


def read(text):
    return pl.read_csv(io.StringIO(text), separator="\t", infer_schema=False)


def test_a_list_is_deduplicated_exported_evaluated_compared_and_erased_from(moalign, tmp_path):
    (table,), true = lists(Recipe("firms"), 80, 0.5, 1, seed=1)
    path, bundle, clusters = tmp_path / "Firms.csv", tmp_path / "bundle", tmp_path / "clusters.csv"
    table.head(120).write_csv(path)
    status, output, _ = moalign("train", path, "--out", bundle, *QUICK)
    assert status == 0 and "120 in Firms" in output and "Since" not in output
    assert "only once" in moalign("diff", bundle)[2]

    before = read(moalign("export", bundle, "--clusters")[1])
    assert before.columns == ["cluster_id", "id", "source", "label", "probability"]
    assert pairwise(before, true).f1 > 0.95
    links = read(moalign("export", bundle)[1])
    alone = read(moalign("export", bundle, "--unmatched")[1])
    assert {*links["left_id"], *links["right_id"]} == set(before["id"]) - set(alone["id"])
    assert read(moalign("export", bundle, "--joined")[1])["id"].equals(table["id"].head(120))
    triples = moalign("export", bundle, "--format", "nt")[1]
    assert triples.count("<urn:moalign:entity:E") == 2 * links.height

    moalign("export", bundle, "--clusters", "-o", clusters)
    scores = json.loads(moalign("evaluate", bundle, clusters, "--json")[1])
    assert (scores["f1"], scores["b_cubed"]["f1"]) == (1, 1)

    table.slice(10).write_csv(path)
    output = moalign("train", path, "--out", bundle, *QUICK)[1]
    after, changes = (
        read(moalign(*a)[1]) for a in (("export", bundle, "--clusters"), ("diff", bundle))
    )
    kept = before.join(after, on="id")
    assert (kept["cluster_id"] == kept["cluster_id_right"]).mean() > 0.95

    old, new = (
        set(t.select("left_id", "right_id").rows())
        for t in (links, read(moalign("export", bundle)[1]))
    )
    for change, due in (("added", new - old), ("removed", old - new)):
        found = changes.filter(kind="link", change=change).select("left_id", "right_id")
        assert set(found.rows()) == due != set()
    assert f"links {len(new - old)} added, {len(old - new)} removed; clusters" in output
    assert moalign("diff", bundle, "-o", tmp_path / "changes.xlsx")[0] == 0

    assert moalign("erase", bundle, after["id"][0])[0] == 0
    assert set(read(moalign("export", bundle, "--clusters")[1])["id"]) == set(after["id"][1:])
    assert "nowhere" in moalign("erase", bundle, after["id"][0])[2]
