import subprocess
import sys
import tomllib
from pathlib import Path

ROOT = Path(__file__).parents[2]


def test_every_folder_of_code_is_installed_under_one_name():
    packages = tomllib.loads((ROOT / "pyproject.toml").read_text())["tool"]["setuptools"][
        "packages"
    ]
    files = (path for top in ("app", "model", "index") for path in (ROOT / top).rglob("*.py"))
    folders = {".".join(("moalign", *path.relative_to(ROOT).parent.parts)) for path in files}

    assert set(packages) == {"moalign", *folders}


def test_it_is_light_and_works_beside_files_named_like_its_parts(tmp_path, trained_bundle):
    for name in ("app", "model", "index"):
        (tmp_path / f"{name}.py").write_text("raise SystemExit('the wrong module')")
    script = f"""
import sys, moalign
assert not {{"numpy", "polars", "torch"}} & sys.modules.keys()
moalign.Client
assert "torch" not in sys.modules
print(moalign.open({str(trained_bundle)!r}).summary.entities)
"""

    done = subprocess.run(
        [sys.executable, "-c", script], cwd=tmp_path, capture_output=True, text=True
    )

    assert (done.stdout, done.stderr) == ("(300, 300)\n", "")
