import re
from pathlib import Path

import pytest

from moalign.model.errors import InputError
from moalign.model.settings import PRESETS, Settings


def test_the_paper_preset_holds_the_papers_choices():
    paper = Settings.of("paper")
    assert (paper.text_model, paper.picture_model) == ("google-bert/bert-base-uncased", "vgg16")
    assert (paper.dropout, paper.alpha, paper.beta) == (0.35, 5, 2)
    assert paper.whole_sequence and paper.role_width == paper.width
    assert not paper.matcher


def test_typed_changes_are_laid_over_the_preset():
    changed = Settings.of("paper", {"dropout": "0.2", "mask": "false", "order": "tvn"})
    assert (changed.dropout, changed.mask, changed.order) == (0.2, False, "tvn")
    assert changed.whole_sequence


@pytest.mark.parametrize(
    ("preset", "changes", "message"),
    [
        ("papers", {}, "Choose default or paper"),
        ("default", {"neighbors": "8"}, 'no setting "neighbors". Try neighbours'),
        ("default", {"layers": "0"}, "layers=0: .* greater than or equal to 1"),
        ("default", {"dropout": "nan"}, "dropout=nan"),
        ("default", {"order": "nnt"}, "order=nnt: .*'nvt'"),
        ("default", {"heads": "3"}, "multiples of heads"),
        ("default", {"alpha": "0", "beta": "0"}, "cannot both be 0"),
        ("paper", {"width": "256"}, "role_width equal to width"),
    ],
)
def test_a_wrong_setting_is_named(preset, changes, message):
    with pytest.raises(InputError, match=message):
        Settings.of(preset, changes)


def test_the_docs_give_every_setting_with_its_value_in_each_preset():
    page = (Path(__file__).parents[2] / "docs/settings.md").read_text(encoding="utf-8")
    rows = re.findall(r"^\| `(\w+)` \| `([^`]+)` \|(?: `([^`]+)`)? \|", page, re.MULTILINE)
    default, paper = ({row[0]: row[n] for row in rows if row[n]} for n in (1, 2))
    assert default.keys() == Settings.model_fields.keys()
    assert paper.keys() == PRESETS["paper"].keys()
    assert Settings.of("default", default) == Settings()
    assert Settings.of("default", paper) == Settings.of("paper")


def test_the_device_chooses_the_encoders_budget_unless_the_user_has():
    def budget(device, preset="default", **changes):
        settings = Settings.of(preset, changes).on(device)
        return settings.width, settings.steps

    assert (budget("cpu"), budget("cuda:1")) == ((128, 60), (256, 180))
    assert (budget("cpu", width=256), budget("cuda", steps=7)) == ((256, 60), (256, 7))
    assert budget("cpu", matcher=False) == (256, 60)
    assert Settings.of("paper").on("cuda") == Settings.of("paper")
