import inspect
import re

import pytest

import sweeps

pytestmark = pytest.mark.parametrize("name", [name for name in sweeps.__all__ if name.islower()])


def test_signature_resolves_despite_lazy_imports(name):
    assert inspect.signature(getattr(sweeps, name)).return_annotation is not inspect.Signature.empty


def test_docstring_documents_parameters_and_return_value(name):
    function = getattr(sweeps, name)
    signature = inspect.signature(function)
    docstring = inspect.getdoc(function)
    documented = ", ".join(re.findall(r"(?m)^    ([\w, ]+): ", docstring)).split(", ")
    assert set(signature.parameters) <= set(documented)
    assert "\nReturns:\n" in docstring or signature.return_annotation in (None, "None")
