import numpy as np
import polars as pl
import pytest
from PIL import Image

from moalign.model.errors import InputError
from moalign.model.evaluation.synthetic import generate, write
from moalign.model.readers.read import read_graphs


@pytest.fixture(scope="module")
def demo():
    return generate()


@pytest.fixture(scope="module")
def large():
    return generate(5000, vector_width=32)


def linked_rows(sample):
    """[links, 2]: an id holds its entity's row."""
    links = pl.concat([sample.seeds, sample.test_links])
    return links.select(pl.all().str.slice(1).cast(int)).to_numpy()


def test_sizes_follow_the_arguments():
    sample = generate(100, overlap=0.6, seed_share=0.25, vector_width=4)
    assert [len(graph) for graph in sample.graphs()] == [100, 100]
    assert (sample.seeds.height, sample.test_links.height) == (15, 45)
    assert [len(set(side)) for side in linked_rows(sample).T] == [60, 60]


@pytest.mark.parametrize("overlap", [0, 1])
def test_the_smallest_samples_can_be_made(overlap):
    for seed in range(10):
        assert len(linked_rows(generate(20, seed, overlap=overlap))) == 20 * overlap


@pytest.mark.parametrize("arguments", [{"entities": 5}, {"overlap": 1.5}, {"seed_share": -1}])
def test_impossible_sizes_are_refused(arguments):
    with pytest.raises(InputError, match="at least 20 entities"):
        generate(**arguments)


def test_a_seed_gives_one_sample(demo):
    again, other = generate(), generate(seed=1)
    for tables in zip(demo.entities + demo.edges, again.entities + again.edges, strict=True):
        assert tables[0].equals(tables[1])
    assert not demo.entities[0].equals(other.entities[0])


def test_the_demo_holds_what_the_examples_name(demo):
    assert {("L4", "R255"), ("L205", "R77")} <= set(demo.seeds.rows())
    assert {("L99", "R210"), ("L164", "R154"), ("L126", "R110")} <= set(demo.test_links.rows())
    assert {("L99", "has_part", "L164"), ("L99", "has_part", "L90")} <= set(demo.edges[0].rows())
    assert demo.entities[0].row(99)[:3] == ("L99", "Gadget", "Kursun Hendezor")


def test_ids_and_row_order_say_nothing(large):
    rows = linked_rows(large)
    assert abs(np.corrcoef(rows.T)[0, 1]) < 0.05
    assert rows.mean(0) == pytest.approx([2500, 2500], abs=60)  # nor of who has a partner


def test_the_graphs_share_no_vocabulary_and_no_units(large):
    left, right = large.entities
    assert not set(large.edges[0]["relation"]) & set(large.edges[1]["relation"])
    assert not set(left["type"]) & set(right["type"])
    ours, theirs = linked_rows(large).T
    ratios = right["weight_lb"].cast(float)[theirs] / left["mass_kg"].cast(float)[ours]
    assert ratios.median() == pytest.approx(2.205, abs=0.01)


def test_a_few_hubs_hold_many_edges(large):
    degrees = large.edges[0]["tail"].value_counts()["count"]
    assert degrees.max() > 50 * degrees.median()


def test_names_and_vectors_help_but_do_not_solve_it(large):
    left, right = large.entities
    ours, theirs = linked_rows(large)[:500].T
    assert 0.15 < (left["name"][ours] == right["title"][theirs]).mean() < 0.5
    for column in ("text_vector", "picture_vector"):
        a, b = (np.nan_to_num(side[column].to_numpy()) for side in (left, right))
        nearest = (a[ours] @ b.T / np.linalg.norm(b, axis=1).clip(1e-9)).argmax(1)
        assert 0.15 < (nearest == theirs).mean() < 0.6


@pytest.mark.parametrize("vector_width", [None, 8])
def test_the_files_read_back_as_the_same_graphs(tmp_path, vector_width):
    sample = generate(60, vector_width=vector_width)
    write(sample, tmp_path)
    for read, made in zip(read_graphs([tmp_path]).graphs, sample.graphs(), strict=True):
        assert read.attributes == made.attributes
        for table in ("entities", "edges", "facts", "types", "text_vectors", "picture_vectors"):
            assert getattr(read, table).equals(getattr(made, table)), table
        assert read.pictures["digest"].equals(made.pictures["digest"])


def test_the_folder_says_that_it_is_synthetic(tmp_path, demo):
    write(demo, tmp_path)
    assert "synthetic" in (tmp_path / "README.txt").read_text()
    assert (tmp_path / "seeds.tsv").read_text().startswith("L4\tR255\n")
    with Image.open(next((tmp_path / "left" / "images").iterdir())) as picture:
        assert picture.size == (64, 64)
