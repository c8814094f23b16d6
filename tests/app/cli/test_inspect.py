import pytest

from moalign.app.cli.inspect import inspect
from moalign.model.errors import InputError


def test_inspect_shows_counts_roles_samples_and_what_was_skipped(tmp_path, capsys):
    (table := tmp_path / "t.csv").write_text(
        'Countries\nid,name,type,area,flag\nat,Austria,State,"83,871.0 sq km",at.png\n'
    )
    (seeds := tmp_path / "s.csv").write_text("at,at\nde,at\n")
    (other := tmp_path / "o.csv").write_text("id,name\nat,Österreich\n")
    inspect([table, other], seeds=seeds)
    lines = [" ".join(line.split()) for line in capsys.readouterr().out.splitlines()]
    assert lines[1:3] == ["entities: 1, values: 2", "Types (1): State 1"]
    assert "id id 1 at" in lines
    assert "area number 1 83,871.0 sq km = 83871" in lines
    assert f'- {table}: rows above the table, skipped: 1 ("Countries")' in lines
    assert f'- {table}: pictures left out (no such file): 1 ("at.png")' in lines
    assert lines[-2] == "Seeds: 1"
    assert lines[-1].endswith('the left graph lacks: 1 ("de")')


def test_an_unknown_role_is_refused(tmp_path):
    with pytest.raises(InputError, match='"name" cannot be "colour"'):
        inspect([tmp_path], roles=["name=colour"])


def test_inspect_shows_each_columns_kind_of_field(tmp_path, capsys):
    (table := tmp_path / "t.csv").write_text("id,surname,dob,ref\n1,Gray,1980-03-11,17\n")
    inspect([table], roles=["ref=identifier"])
    shown = " ".join(capsys.readouterr().out.split())
    for column in ("surname label (family_name)", "dob date (birth_date)", "ref text (identifier)"):
        assert column in shown
