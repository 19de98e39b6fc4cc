"""The manual's pages, and their fenced blocks."""

import re
import shlex

from tests.support import ROOT

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
_FENCE = re.compile(r"(?ms)^```(\w*)\n(.*?)^```$")


def list_code_blocks(page):
    """Return the language and the text of each fenced block."""
    return _FENCE.findall(page.read_text())


def read_prose(page):
    return _FENCE.sub("", page.read_text())


def parse_commands(block):
    lines = block.replace("\\\n", " ").splitlines()
    return [words for line in lines if (words := shlex.split(line, comments=True))]
