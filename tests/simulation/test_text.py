import pytest

from simulation.text import decode_text


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
@pytest.mark.parametrize("text", ["Low CO₂", "€", "Δp", "a,b\r\n1,2\r\n", ""])
def test_unicode_text_is_decoded_unchanged(text, encoding, caplog):
    assert decode_text(text.encode(encoding)) == text
    assert not caplog.records


def test_invalid_utf8_is_decoded_as_windows_1252():
    assert decode_text("Büro, 20 °C, 5 €".encode("cp1252")) == "Büro, 20 °C, 5 €"
