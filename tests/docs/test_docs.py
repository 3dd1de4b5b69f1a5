"""The docs' commands on the demo do what the docs show, and their links lead somewhere."""

import os
import re
import sys
from pathlib import Path

import pytest

from tests.support.process import run
from tests.support.tools import ROOT

PAGES = [*sorted(ROOT.glob("*.md")), *sorted(ROOT.glob("docs/*.md"))]
EXAMPLES = [
    pytest.param(page, command, shown, id=f"{page.stem}: {command}")
    for page in PAGES
    for command, shown in re.findall(
        r"^\$ (kubecap .*--demo.*)\n(?=([^$`].*)?)", page.read_text(), re.MULTILINE
    )
]


def first_words(line):
    """The rest drifts with the demo's figures."""
    return re.findall(r"[^\W\d]+", line)[:5]


@pytest.mark.slow
@pytest.mark.parametrize(("page", "command", "shown"), EXAMPLES)
def test_a_command_ends_and_begins_as_the_docs_show(tmp_path, page, command, shown):
    for name, text in re.findall(r"Save this as `(.+?)`:\s+```\w+\n(.*?)```", page.read_text(), re.DOTALL):
        (tmp_path / name).write_text(text)
    path = os.pathsep.join([str(Path(sys.executable).parent), *os.get_exec_path()])
    done = run(["sh", "-c", command], tmp_path, env={"PATH": path})

    assert done.returncode == (3 if shown.startswith("Does not fit") else 0), done.stderr
    saved = re.search(r"> (\S+)", command)
    first_line = ((tmp_path / saved[1]).read_text() if saved else done.stdout).splitlines()[0]
    assert not shown or first_words(first_line) == first_words(shown)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_each_link_leads_to_a_file_and_a_heading(page):
    for file, anchor in re.findall(r"]\((?!https?:)([^)#]*)#?([^)]*)\)", page.read_text()):
        target = page.parent / (file or page.name)
        assert target.exists()
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text(), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", each.lower()).replace(" ", "-") for each in headings]
