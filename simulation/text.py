"""Decode the text files that users supply."""

import codecs

_EMPTY_FILES = (b"", codecs.BOM_UTF8, codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)


def decode_text(data: bytes) -> str:
    """Decode by the byte order mark if there is one, else as UTF-8, else as Windows-1252."""
    if data in _EMPTY_FILES:  # UnicodeDammit logs a decoding error for empty text
        return ""
    from bs4 import UnicodeDammit

    return UnicodeDammit(data, user_encodings=["utf-8", "windows-1252"]).unicode_markup or ""
