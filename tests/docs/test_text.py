"""Static checks of the manual: links, options, quoted messages and generated pages."""

import re
import runpy
import subprocess

import pytest
import typer.main

from sweeps.cli.main import app
from tests.docs.pages import PAGES, list_code_blocks, parse_commands, read_prose
from tests.support import ROOT

parametrize_pages = pytest.mark.parametrize("page", PAGES, ids=lambda page: page.stem)


def test_generated_pages_are_current():
    for name, text in runpy.run_path(ROOT / "docs" / "generate.py")["generate_pages"]().items():
        assert (ROOT / "docs" / name).read_text() == text, "run `make schema`"


def list_anchors(page):
    headings = re.findall(r"(?m)^#+ (.*)", read_prose(page))
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


@parametrize_pages
def test_link_targets_exist(page):
    for path, anchor in re.findall(r"\]\(([^)#]*)#?([^)]*)\)", read_prose(page)):
        target = page.parent / path if path else page
        assert target.exists()
        assert not anchor or anchor in list_anchors(target)


def test_readme_lists_every_page():
    assert [
        page.name for page in PAGES[1:] if f"(docs/{page.name})" not in read_prose(PAGES[0])
    ] == []


@parametrize_pages
def test_every_command_and_option_exists(page):
    """This includes commands that no test runs, as they need a cluster or hours."""
    cli_commands = typer.main.get_command(app).commands
    snippets = [text for language, text in list_code_blocks(page) if language == "sh"]
    snippets += re.findall(r"`(bemsweep [a-z]+(?: [^`]*)?)`", read_prose(page))
    for _, name, *words in (
        c for text in snippets for c in parse_commands(text) if c[0] == "bemsweep"
    ):
        options = {
            o for param in cli_commands[name].params for o in param.opts + param.secondary_opts
        }
        assert {word for word in words if word.startswith("-")} <= options


def test_troubleshooting_quotes_real_messages():
    messages = read_prose(ROOT / "docs" / "troubleshooting.md").partition("| Damaged file |")[0]
    rows = re.findall(r"(?m)^\| `([^`]+)` \|", messages)
    search = ["grep", "-rqF", "--include=*.py", "-e"]
    packages = ["simulation", "surrogate", "sweeps", "tracking"]
    assert len(rows) > 15
    assert [row for row in rows if subprocess.call([*search, row, *packages], cwd=ROOT)] == []
