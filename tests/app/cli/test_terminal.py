import os
import pty
import subprocess
import sys
from contextlib import suppress

from moalign.app.cli import terminal

HOSTILE = "[bold]x[/] \x1b[2J\x9b\r\u202e"
SHOWN = r"[bold]x[/] \x1b[2J\x9b\r\u202e"


def test_markup_and_escape_codes_are_shown_and_not_obeyed(capsys):
    terminal.say(f"{HOSTILE} Zürich")
    terminal.remark(HOSTILE, "caf\udce9.csv")

    assert capsys.readouterr() == (f"{SHOWN} Zürich\n", f"Note: {SHOWN}\nNote: caf\\udce9.csv\n")


def test_a_table_keeps_a_row_on_one_line_and_aligns_wide_characters(capsys):
    terminal.table(["name", "n"], [["東京都", 1], ["a\nb", 22]])

    assert capsys.readouterr().out.splitlines() == ["name    n", "東京都  1", r"a\nb    22"]


def test_a_log_gets_a_plain_line_for_each_stage_and_not_each_step(capsys):
    with terminal.progress_display() as progress:
        for done in range(2000):
            progress("Embedding", done, 2000)
        progress("Saving", 0, 1)

    assert capsys.readouterr() == ("", "[   0 s] Embedding: 0 of 2,000\n[   0 s] Saving\n")


def test_a_terminal_gets_a_bar_whose_text_is_not_markup():
    script = f"""
from moalign.app.cli.terminal import progress_display, remark
with progress_display() as progress:
    remark("[/red]")
    progress({HOSTILE!a}, 3, 7)
"""
    screen, device = pty.openpty()
    environment = os.environ | {"TERM": "xterm", "COLUMNS": "120", "TTY_INTERACTIVE": "1"}
    with subprocess.Popen([sys.executable, "-c", script], stderr=device, env=environment) as child:
        os.close(device)
        shown = b""
        with os.fdopen(screen, "rb", 0) as output, suppress(OSError):  # Linux ends with EIO
            while chunk := output.read(4096):
                shown += chunk

    assert child.returncode == 0
    for expected in ("Note: [/red]", SHOWN, "3/7"):
        assert expected in shown.decode()
