"""The manual's `sh` and `python` blocks run as written. Its `bash` blocks need an install or files of the user's."""

import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from helpers import ROOT

pytestmark = pytest.mark.slow

PAGES = [*ROOT.glob("*.md"), *(ROOT / "docs").glob("*.md")]


def blocks(page, language):
    return "".join(
        re.findall(rf"^```{language}\n(.*?)^```", page.read_text(encoding="utf-8"), re.MULTILINE | re.DOTALL)
    )


@pytest.mark.parametrize(
    ("page", "language"),
    [
        pytest.param(page, name, id=page.name)
        for page in sorted(PAGES)
        for name in ("sh", "python")
        if blocks(page, name)
    ],
)
def test_the_examples_run(page, language):
    shutil.copytree(ROOT / "examples", "examples")
    shell = ["bash", "-e", "-o", "pipefail"] if language == "sh" else [sys.executable]
    env = os.environ | {"PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"}
    done = subprocess.run([*shell, "-c", blocks(page, language)], env=env, capture_output=True, encoding="utf-8")
    assert done.returncode == 0, done.stderr
    for promised in re.findall(r'`("pred":".*?")`', page.read_text(encoding="utf-8")):
        assert promised in done.stdout


def test_links_lead_somewhere():
    for page in PAGES:
        for name, anchor in re.findall(r"\]\(([\w./-]*)#?([\w-]*)\)", page.read_text(encoding="utf-8")):
            target = page.parent / name if name else page
            assert target.exists(), (page, name)
            if anchor:
                headings = re.findall(r"^#+ (.*)", target.read_text(encoding="utf-8").lower(), re.MULTILINE)
                anchors = [re.sub(r"[^\w -]", "", heading).replace(" ", "-") for heading in headings]
                assert anchor in anchors, (page, anchor)


def test_the_command_reference_is_current():
    written = subprocess.check_output([sys.executable, "-X", "utf8", ROOT / "docs" / "reference.py"], encoding="utf-8")
    assert written == (ROOT / "docs" / "commands.md").read_text(encoding="utf-8"), "run make generated"
