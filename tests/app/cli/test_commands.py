"""The commands as a user meets them: arguments in, text and an exit status out."""

import json
import os
import re
import signal
import socket
import subprocess
import sys
from contextlib import closing, contextmanager

import httpx
import pytest

from moalign.index.bundle import current_version
from moalign.model.graph.record import Record
from moalign.model.graph.sides import Side
from moalign.model.live.aligner import Aligner

MOALIGN = [sys.executable, "-m", "moalign"]
CHANGES = ("text_model=none", "picture_model=patches", "rounds=3", "steps=8")
QUICK = [f"--set={change}" for change in CHANGES]


@contextmanager
def started(*arguments, **environment):
    with subprocess.Popen(
        [*MOALIGN, *arguments],
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        text=True,
        env=os.environ | environment,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),  # CI may ignore it
    ) as child:
        try:
            yield child
        finally:
            child.kill()


def wait_for(pattern, lines):
    seen = ""
    for line in lines:
        if match := re.search(pattern, line):
            return match[0]
        seen += line
    pytest.fail(f"{pattern} never came:\n{seen}")


def test_help_lists_the_commands_without_loading_a_heavy_library():
    with started("--help", PYTHONPROFILEIMPORTTIME="1") as child:
        output, imports = child.communicate()

    commands = re.findall(r"^  ([a-z]+) ", output, re.MULTILINE)
    assert commands == ["demo", "inspect", "train", "evaluate", "export", "diff", "erase", "serve"]
    loaded = {line.split()[-1] for line in imports.splitlines()}
    assert "typer" in loaded
    assert not loaded & {"torch", "numpy", "polars", "faiss", "fastapi", "pydantic", "httpx"}


def test_train_then_evaluate(moalign, sample_folder, gold_links, tmp_path):
    seeds, out = sample_folder / "seeds.tsv", tmp_path / "out"

    status, summary, progress = moalign(
        "train",
        sample_folder / "left",
        sample_folder / "right",
        "--seeds",
        seeds,
        "-o",
        out,
        *QUICK,
    )

    assert status == 0
    assert re.search(
        r"Entities +300 left, 300 right\nDuplicates.*\nLinks +\d+ found, beside 72 seeds",
        summary,
    )
    assert summary.endswith(f"Saved as version {current_version(out)} of {out}.\n")
    assert "Saving" in progress

    reply = json.loads(moalign("evaluate", out, sample_folder / "test_links.tsv", "--json")[1])
    assert [(pair["left"], pair["right"]) for pair in reply["pairs"]] == sorted(gold_links)
    assert reply["paper"]["hits_at_1"] >= reply["hits_at_1"] > 0.6

    table = moalign("evaluate", out, sample_folder / "test_links.tsv")[1]
    for title, scores in (("Whole graph", reply), ("Paper's protocol", reply["paper"])):
        assert re.search(f"{title} +168 +{scores['hits_at_1']:.1%}", table)


def test_evaluating_on_the_seeds_says_that_it_proves_nothing(
    moalign, trained_bundle, sample_folder
):
    status, table, notes = moalign("evaluate", trained_bundle, sample_folder / "seeds.tsv")

    assert status == 0
    assert [line[:16] for line in table.splitlines()[1:]] == ["Seen in training"]
    assert "says nothing about new links" in notes


def test_evaluate_and_train_apply_the_journal(moalign, bundle, sample_folder, gold_links, tmp_path):
    (left, right), (gone, _) = gold_links[:2]
    with closing(Aligner.open(bundle)) as aligner:
        aligner.add(Side.LEFT, "new", Record(text="A latecomer"))
        aligner.remove(gone, Side.LEFT)
        aligner.decide(left, right, "different")
    (pairs := tmp_path / "pairs.tsv").write_text(f"new\t{right}\n{gone}\t{right}\n")

    _, reply, notes = moalign("evaluate", bundle, pairs, "--json")
    assert [pair["left"] for pair in json.loads(reply)["pairs"]] == ["new"]
    assert gone in notes

    _, _, notes = moalign("train", sample_folder, "--out", bundle, *QUICK)
    assert "1 entities added or replaced, 1 removed" in notes
    with closing(Aligner.open(bundle)) as aligner:
        ids = aligner.version.graphs[Side.LEFT].entities["id"]
        assert ("new" in ids, gone in ids) == (True, False)
        assert aligner.align(left, Side.LEFT).match != right


@pytest.mark.parametrize(
    ("command", "message"),
    [
        ("train nowhere --out new", "nowhere does not exist"),
        ("train nowhere --out .", "is not a bundle"),
        ("train SAMPLE --out empty.tsv/new", "Cannot write to empty.tsv/new"),
        ("train SAMPLE --out new --seeds lost.tsv", "lost.tsv does not exist"),
        ("train SAMPLE --out new --seeds .", "directory|folder"),
        ("train SAMPLE --out new --set rounds", "write KEY=VALUE"),
        ("train SAMPLE --out new --set ronds=2", 'no setting "ronds". Try rounds'),
        ("train SAMPLE --out new --set rounds=many", "rounds=many"),
        ("train SAMPLE --out new --preset best", 'no preset "best"'),
        ("train SAMPLE --out new --device abacus", "abacus"),
        ("train SAMPLE --out new --device cuda:99", "cuda:99|CUDA"),
        ("train SAMPLE SAMPLE SAMPLE --out new", "should hold one table"),
        ("evaluate . empty.tsv", "is not a bundle"),
        ("evaluate BUNDLE lost.tsv", "lost.tsv"),
        ("evaluate BUNDLE empty.tsv", "empty.tsv holds no pairs"),
        ("export BUNDLE -o nowhere/links.tsv", "nowhere"),
        ("export BUNDLE -o links.json", "no format has this suffix"),
        ("export BUNDLE -o .", "directory"),
        ("export BUNDLE --unmatched --format nt", "can only hold links"),
        ("inspect empty.tsv", "has no rows"),
        ("inspect SAMPLE --role name=title", '--role COLUMN=ROLE: "name" cannot be "title"'),
        ("inspect SAMPLE --encoding klingon", "unknown encoding"),
        ("serve nowhere --port 0", "nowhere does not exist"),
    ],
)
def test_a_mistake_gets_one_message_and_writes_nothing(
    moalign, sample_folder, trained_bundle, tmp_path, monkeypatch, command, message
):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "empty.tsv").touch()
    paths = {"SAMPLE": sample_folder, "BUNDLE": trained_bundle}

    status, output, messages = moalign(*(paths.get(word, word) for word in command.split()))

    assert (status, output) == (1, "")
    assert re.fullmatch(f"Error: .*({message}).*", messages.splitlines()[-1])
    assert [path.name for path in tmp_path.iterdir()] == ["empty.tsv"]


def test_a_closed_pipe_is_quiet(trained_bundle):
    with started("export", trained_bundle, "--top", "50") as child:
        child.stdout.close()

        assert child.stderr.read() == ""


@pytest.mark.parametrize("stop", [signal.SIGINT, signal.SIGTERM])
def test_an_interrupted_training_is_quiet_and_leaves_the_bundle(bundle, sample_folder, stop):
    before = current_version(bundle)
    with started("train", sample_folder, "--out", bundle, *QUICK, "--set=steps=99999") as child:
        wait_for(r"^\[ *\d+ s\]", child.stderr)
        child.send_signal(stop)

        assert "Traceback" not in child.stderr.read()
        assert child.wait() == 128 + stop
    assert current_version(bundle) == before


def test_the_demo_trains_serves_and_cleans_up(tmp_path):
    with started("demo", "--port", "0", TMPDIR=str(tmp_path), HF_HUB_OFFLINE="1") as child:
        url = wait_for(r"http://[\d.:]+", child.stderr)
        with httpx.Client(base_url=url, transport=httpx.HTTPTransport(retries=6)) as client:
            assert client.post("/align", json={"id": "L99"}).json()["match"] == "R210"
            assert "<title>" in client.get("/").text
        child.send_signal(signal.SIGINT)
        output, messages = child.communicate()

    assert "synthetic" in output
    assert "Traceback" not in messages
    assert not list(tmp_path.glob("moalign-demo-*"))


def test_the_demo_refuses_a_busy_port_before_it_trains(moalign, monkeypatch):
    monkeypatch.setattr("moalign.app.cli.demo.train", pytest.fail)
    with socket.create_server(("127.0.0.1", 0)) as busy:
        status, _, notes = moalign("demo", "--port", busy.getsockname()[1])
    assert (status, "Cannot listen" in notes) == (1, True)
