"""What `--help` and `zhtk models` show, and in which order."""

import re

import pytest

from zhtk.commands import COMMANDS
from zhtk.commands.app import command_and_arguments
from zhtk.models import KINDS
from zhtk.report import terminal
from zhtk.report.kinds import kinds_overview


def help_of(words, capsys):
    program, command, arguments = command_and_arguments([*words, "--help"])
    command.main(arguments, program, standalone_mode=False)
    return re.sub("\x1b\\[[0-9;]*m", "", capsys.readouterr().out)


def test_the_root_help_lists_the_main_job_first_and_english_last(capsys):
    names = re.findall(r"^[│|] ([a-z]+) ", help_of([], capsys), re.MULTILINE)
    assert names[:8] == ["seg", "stop", "desym", "vectorize", "train", "eval", "grid", "predict"]
    assert names[-4:] == ["stem", "lemma", "spell", "unglue"]


@pytest.mark.parametrize("name", COMMANDS)
def test_no_help_shows_a_python_type(name, capsys):
    assert not re.search(r"<(list\[|tuple|(str|int|float|bool|path)>)", help_of([name], capsys), re.IGNORECASE)


def test_the_recommended_kinds_are_listed_first_and_every_kind_once(capsys):
    terminal.show(
        kinds_overview([{"kind": name, "summary": kind.summary, "extra": kind.extra} for name, kind in KINDS.items()])
    )
    names = re.findall(r"^  (\S+)", capsys.readouterr().out, re.MULTILINE)
    assert names[:3] == ["linear", "wordvec", "semantic"] and sorted(names) == sorted(KINDS)
