"""Parse the engine's error file, `eplusout.err`."""

import re
from dataclasses import dataclass
from pathlib import Path
from typing import Self

from simulation.hashing import compute_hash
from simulation.protocols import NUMBER_PATTERN, EngineMessage

# The lines of the recurring errors, at the end of the file, start with a row of asterisks.
_PREFIX = r" *(?:\*{13} +)?\*\* +"
_CONTINUATION = rf"\n{_PREFIX}~~~ +\*\*"
_MESSAGE = re.compile(
    rf"^{_PREFIX}(Warning|Severe|Fatal) +\*\* (.*(?:{_CONTINUATION}.*)*)", re.MULTILINE
)
_LOCATION_WARNINGS = (
    "Weather file location will be used",
    "Standard Time Meridian and Time Zone differ",
    "Did you realize that you have Latitude=0.0",
)
# Object names are quoted, or follow an equals sign in upper case.
_OBJECT_NAME = r'"[^"]*"|(?<==) ?[A-Z][A-Z\d_ :-]*\b'
_MAX_TEXT_LENGTH = 400
_MAX_SEVERE_GROUPS = 50
_MAX_EXCERPT_LENGTH = 100_000


@dataclass(frozen=True)
class ErrorFile:
    text: str
    expected_prefixes: tuple[str, ...] = ()
    """Messages that start with one of these prefixes are neither counted nor reported."""

    @classmethod
    def from_directory(cls, directory: Path, expected_prefixes: tuple[str, ...] = ()) -> Self:
        """Read the error file in `directory`. A missing file counts as empty."""
        path = directory / "eplusout.err"
        text = path.read_text(encoding="utf-8", errors="replace") if path.exists() else ""
        return cls(text, expected_prefixes)

    @property
    def is_completed(self) -> bool:
        return "EnergyPlus Completed Successfully" in self.text

    @property
    def severe_count(self) -> int:
        # The last line also counts the repetitions of recurring errors, which are printed once.
        totals = re.findall(r"(\d+) Severe Errors; Elapsed", self.text)
        reported_count = len(self._list_messages("Severe"))
        if not totals:
            return reported_count
        printed_count = sum(level == "Severe" for level, _ in _MESSAGE.findall(self.text))
        return int(totals[-1]) - (printed_count - reported_count)

    @property
    def engine_messages(self) -> tuple[EngineMessage, ...]:
        """One message for each distinct Severe error and location warning."""
        return (*self._group_severe_errors(), *self._find_location_warnings())

    @property
    def failure_reason(self) -> str:
        """The first Severe error, which is usually the cause, followed by the Fatal error."""
        return " | ".join(self._list_messages("Severe")[:1] + self._list_messages("Fatal")[:1])

    @property
    def excerpt(self) -> str:
        """The whole text, or the start and end of a long text."""
        if len(self.text) <= _MAX_EXCERPT_LENGTH:
            return self.text
        half_length = _MAX_EXCERPT_LENGTH // 2
        return f"{self.text[:half_length]}\n[...]\n{self.text[-half_length:]}"

    def _list_messages(self, level: str) -> list[str]:
        return [_join_lines(lines) for lines in self._parse_messages(level)]

    def _parse_messages(self, level: str) -> list[list[str]]:
        """Return the lines of each message of `level`, without their prefixes."""
        return [
            re.split(_CONTINUATION, text)
            for message_level, text in _MESSAGE.findall(self.text)
            if message_level == level and not text.startswith(self.expected_prefixes)
        ]

    def _group_severe_errors(self) -> list[EngineMessage]:
        groups: dict[str, list[str]] = {}
        for lines in self._parse_messages("Severe"):
            # The first line may only name the object, and lines after the second vary by design.
            template = re.sub(f"{_OBJECT_NAME}|{NUMBER_PATTERN}", "#", _join_lines(lines[:2]))
            groups.setdefault(template, []).append(_join_lines(lines))
        messages = []
        for template, (text, *similar_texts) in list(groups.items())[:_MAX_SEVERE_GROUPS]:
            suffix = f" (and {len(similar_texts)} similar)" if similar_texts else ""
            messages.append(EngineMessage("severe", compute_hash(template), text + suffix))
        return messages

    def _find_location_warnings(self) -> list[EngineMessage]:
        # Names and numbers are not masked: they identify the weather file.
        warnings = dict.fromkeys(self._list_messages("Warning"))
        return [
            EngineMessage("location", compute_hash(text), text)
            for text in warnings
            if text.startswith(_LOCATION_WARNINGS)
        ]


def _join_lines(lines: list[str]) -> str:
    text = " ".join(" ".join(lines).split())
    return text if len(text) <= _MAX_TEXT_LENGTH else f"{text[:_MAX_TEXT_LENGTH]}..."
