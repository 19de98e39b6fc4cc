import logging

import pytest

from sweeps.cli.terminal import TerminalHandler
from sweeps.progress import (
    PROGRESS_INTERVAL_VARIABLE,
    Progress,
    collect_warnings,
    install_log_handler,
)

logger = logging.getLogger("sweeps.example")


@pytest.fixture(autouse=True)
def restored_handlers(monkeypatch):
    package_logger = logging.getLogger("sweeps")
    monkeypatch.setattr(package_logger, "handlers", list(package_logger.handlers))
    monkeypatch.setenv(PROGRESS_INTERVAL_VARIABLE, "0")


def report_progress():
    with Progress("Simulating [a]", 2) as progress:
        progress.advance()
        logger.warning("100% [b]")
        progress.advance(failed=True)


def test_default_handler_prints_progress_and_warnings_to_stderr(capsys):
    with collect_warnings() as warnings:
        report_progress()
    output = capsys.readouterr()
    lines = output.err.splitlines()
    assert output.out == "" and warnings == ["100% [b]"]
    assert lines[0] == "Simulating [a]: 0/2 done, 0 failed"
    assert lines[2] == "Warning: 100% [b]"
    assert lines[-1].startswith("Simulating [a]: 2/2 done, 1 failed, took ")


def test_custom_handler_replaces_stderr(capsys, caplog):
    install_log_handler(caplog.handler)
    report_progress()
    assert capsys.readouterr().err == ""
    assert "100% [b]" in caplog.messages


def test_terminal_handler_draws_bar_instead_of_periodic_lines(capsys, monkeypatch):
    monkeypatch.setenv("TTY_COMPATIBLE", "1")
    monkeypatch.setenv("TTY_INTERACTIVE", "1")
    monkeypatch.setenv("TERM", "xterm")
    monkeypatch.delenv("NO_COLOR", raising=False)
    install_log_handler(TerminalHandler())
    report_progress()
    output = capsys.readouterr().err
    assert "━" in output and "Warning: 100% [b]" in output
    assert "2/2 done, 1 failed, took " in output.splitlines()[-1]
