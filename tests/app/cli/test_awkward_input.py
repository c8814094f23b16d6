"""Files that are valid but awkward, from `train` through to the exported links."""

import csv
import io
import random
from pathlib import Path

import pytest
from PIL import Image

from moalign.model.readers.files import Reading
from moalign.model.readers.mappings import read_mappings

QUICK = ("--set=text_model=none", "--set=steps=8", "--set=rounds=3")
SYLLABLES = [consonant + vowel for consonant in "bdfghklmnprstvz" for vowel in "aeiou"]


def names(count):
    """Each name as the left spells it, and as the right does: in capitals, less one letter."""
    draw = random.Random(0).choices
    found = [" ".join("".join(draw(SYLLABLES, k=3)) for _ in "ab").title() for _ in range(count)]
    return found, [(name[:4] + name[5:]).upper() for name in found]


def table(header, rows, **dialect):
    """The rows go in an order of their own, which tells nothing."""
    rows = list(rows)
    random.Random(str(rows[0])).shuffle(rows)
    csv.writer(text := io.StringIO(), **dialect).writerows([header, *rows])
    return text.getvalue()


def named(prefix, texts):
    return table(["id", "name"], ((f"{prefix}{n}", text) for n, text in enumerate(texts)))


def in_order(count):
    return {(f"L{n}", f"R{n}") for n in range(count)}


@pytest.fixture
def link(moalign, tmp_path, monkeypatch):
    """Trains on two tables and any further files, and gives the exported pairs and the notes."""
    monkeypatch.chdir(tmp_path)

    def link(left, right, *options, **files):
        for name, content in {"left": left, "right": right, **files}.items():
            data = content.encode() if isinstance(content, str) else content
            Path(f"{name}.csv").write_bytes(data)
        status, summary, notes = moalign(
            "train", "left.csv", "right.csv", "--out=bundle", *QUICK, *options
        )
        assert status == 0, notes
        status, output, _ = moalign("export", "bundle")
        header, *rows = csv.reader(io.StringIO(output), delimiter="\t")
        assert (status, header[:3]) == (0, ["left_id", "right_id", "probability"])
        return {(row[0], row[1]) for row in rows}, notes + summary

    return link


@pytest.mark.parametrize("count", [1, 3, 20])
def test_tiny_tables_of_attributes_without_relations(link, count):
    left, right = names(count)
    assert link(named("L", left), named("R", right))[0] == in_order(count)


@pytest.mark.parametrize("seeds", ["", "L0,R0\nL1,R1\nL2,R2\n"])
def test_a_seeds_file_with_few_pairs_or_none(link, seeds):
    left, right = names(12)
    links, _ = link(named("L", left), named("R", right), "--seeds=seeds.csv", seeds=seeds)
    assert links == in_order(12)


def test_a_single_text_column(link):
    left, right = names(30)
    links, _ = link(table(["company"], zip(left)), table(["supplier"], zip(right)))
    assert links == set(zip(left, right, strict=True))


def test_an_entity_without_relations_among_those_that_have_them(link):
    left, right = names(30)
    edges = {
        f"{side}_edges": "".join(f"{side}{n},next,{side}{n * 7 % 20}\n" for n in range(20))
        for side in "LR"
    }
    options = "--left-edges=L_edges.csv", "--right-edges=R_edges.csv"
    assert link(named("L", left), named("R", right), *options, **edges)[0] == in_order(30)


def test_relations_on_one_side_only(link):
    left, right = names(30)
    edges = "".join(f"L{n},next,L{n * 7 % 30}\n" for n in range(30))
    links, _ = link(named("L", left), named("R", right), "--left-edges=edges.csv", edges=edges)
    assert links == in_order(30)


def test_columns_that_are_almost_empty_or_named_like_ours(link):
    header = ["id", "name", "probability", "left_id", "right_label", "remark", "born"]
    left, right = (
        table(
            header,
            (
                [f"{side}{n}", name, n / 50, f"x{n % 3}", "", *(["rare", "1982-05-03"] * (n == 7))]
                for n, name in enumerate(texts)
            ),
        )
        for side, texts in zip("LR", names(30), strict=True)
    )
    assert link(left, right)[0] == in_order(30)


def test_odd_ids_come_out_as_they_went_in(link, moalign):
    ids = ["a,b", 'say "hi"', "a/b/c", "two words", "Zoë", "x#y#z", "00501", "501", "NULL", "1e5"]
    left, right = (
        table(["id", "name"], zip([id + end for id in ids], texts, strict=True))
        for end, texts in zip(("", "'s"), names(len(ids)), strict=True)
    )
    assert link(left, right)[0] == {(id, id + "'s") for id in ids}
    for name in ("x.tsv", "x.csv", "x.xlsx", "x.parquet", "x.nt", "x.sssom.tsv", "x.rdf"):
        assert moalign("export", "bundle", "-o", name)[0] == 0
        assert moalign("inspect", "left.csv", "right.csv", "--seeds", name)[1].endswith(
            "Seeds: 10\n"
        )


def test_the_same_ids_on_both_sides_are_no_evidence(link):
    left, right = names(30)
    links, _ = link(named("", left), named("", right[::-1]))
    assert links == {(str(n), str(29 - n)) for n in range(30)}


def test_rows_with_one_id_are_one_entity(link):
    left, right = names(30)
    links, notes = link(named("L", left) + f"L3,{left[3]} Ltd\n", named("R", right))
    assert links == in_order(30)
    assert 'ids on several rows, each read as one entity: 1 ("L3")' in notes


def test_tabs_line_breaks_and_a_very_long_first_row(link):
    left, right = names(30)
    rows = [(f"L{n}", name.replace(" ", "\t\n"[n % 2]), "") for n, name in enumerate(left)]
    header, body = table(["id", "name", "notes"], rows[1:], delimiter="\t").split("\r\n", 1)
    first = f"L0\t{left[0]}\t{'so, on; and on | ' * 20_000}"
    assert link(f"{header}\n{first}\n{body}", named("R", right))[0] == in_order(30)


def test_a_file_from_excel_on_windows_with_a_title(link):
    left, right = names(30)
    rows = [(f"L{n}", f"{name} Müller", f"{n}.234,5") for n, name in enumerate(left)]
    sheet = "Kunden, Stand März;;\r\n;;\r\n" + table(["ID", "Name", "Größe"], rows, delimiter=";")
    right = named("R", [f"{name} MÜLLER" for name in right]).encode("utf-16")
    assert link((sheet + ";;\r\n").encode("cp1252"), right)[0] == in_order(30)


@pytest.mark.parametrize("sizes", [(10, 2000), (2000, 10)])
def test_one_graph_200_times_the_other(link, sizes):
    left, right = names(2000)
    assert link(named("L", left[: sizes[0]]), named("R", right[: sizes[1]]))[0] == in_order(10)


def test_missing_broken_and_explosive_pictures_are_counted(link, tmp_path):
    Image.new("RGBA", (9, 9), "red").save(tmp_path / "0.png")
    Image.new("1", (20_000, 20_000)).save(tmp_path / "1.png")
    (tmp_path / "2.png").write_text("not a picture")
    left, right = (
        table(["id", "name", "photo"], ((f"{side}{n}", texts[n], f"{n}.png") for n in range(8)))
        for side, texts in zip("LR", names(8), strict=True)
    )
    links, notes = link(left, right, "--set=picture_model=patches")
    assert links == in_order(8)
    assert "pictures left out (no such file): 5" in notes
    assert "2 of the left graph's pictures could not be read" in notes


def test_a_type_limits_the_export_though_shared_iris_are_anchors(moalign, tmp_path):
    for side, texts in zip("LR", names(12), strict=True):
        lines = [
            f'<urn:{side}{n}> a <urn:Work>; <name> "{text}"; <urn:genre> <urn:genre{n % 3}>.'
            for n, text in enumerate(texts)
        ]
        (tmp_path / f"{side}.ttl").write_text("\n".join(lines))
    graphs, out = sorted(tmp_path.iterdir()), tmp_path / "bundle"
    notes = moalign("train", *graphs, "--type=urn:Work", "-o", out, *QUICK)[2]
    assert "3 IRIs are in both graphs" in notes
    rows = [line.split("\t") for line in moalign("export", out)[1].splitlines()[1:]]
    assert {(row[0][4:], row[1][4:]) for row in rows} == in_order(12)


def test_musical_works_whose_facts_sit_behind_blank_nodes(moalign, data_folder, tmp_path):
    folder, seeds, out = data_folder / "doremus", tmp_path / "seeds.tsv", tmp_path / "bundle"
    gold = sorted(read_mappings(folder / "refDHT.rdf", Reading()).rows())
    seeds.write_text("".join(f"{left}\t{right}\n" for left, right in gold[::5]))
    graphs = folder / "source.ttl", folder / "target.ttl", "--type=F22_Self-Contained_Expression"
    assert moalign("train", *graphs, "--seeds", seeds, "-o", out, *QUICK)[0] == 0
    links = {tuple(line.split("\t")[:2]) for line in moalign("export", out)[1].splitlines()[1:]}
    found, hidden = links - set(gold[::5]), set(gold) - set(gold[::5])
    assert 2 * len(found & hidden) / (len(found) + len(hidden)) >= 0.97


def test_nothing_matches_is_an_ordinary_result(link):
    texts = names(60)[0]

    found, said = link(named("L", texts[:30]), named("R", texts[30:]))

    assert not found
    assert "Nothing matches" in said
