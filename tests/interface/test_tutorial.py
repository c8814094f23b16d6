import re
from pathlib import Path

import polars as pl

TUTORIAL = Path(__file__).parents[2] / "docs" / "tutorial.md"


def test_the_tutorial_ends_with_reviewed_links(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    names = {}

    for block in re.findall(r"```python\n(.*?)```", TUTORIAL.read_text("utf-8"), re.DOTALL):
        exec(block, names)

    true = {(f"g{number}", f"t{number}") for number in (1, 2, 3, 4, 5, 7)}
    assert set(pl.read_csv("museums.csv").select("left_id", "right_id").drop_nulls().rows()) == true
    assert set(names["result"].links()[["left_id", "right_id"]].itertuples(index=False)) == true
    assert capsys.readouterr().out.endswith("t8\n")
