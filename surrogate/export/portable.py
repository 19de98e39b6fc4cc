"""The content that all export formats share: the card, check rows and an accuracy statement."""

import json
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from surrogate.data.card import Column
from surrogate.export import runtime
from surrogate.export.program import compile_program
from surrogate.model import Model

PortableModel = dict[str, Any]
"""A JSON-compatible model with the keys of `compile_program` and of `describe_model`."""

_CHECK_ROW_COUNT = 5


def create_check_rows(model: Model) -> pd.DataFrame:
    """Return inputs and predictions that verify an export. The first row is mid-range."""
    random = np.random.default_rng(0)
    inputs = {column.name: _sample_input(column, random) for column in model.card.inputs}
    return pd.concat([pd.DataFrame(inputs), model.run(inputs)], axis=1)


def _sample_input(column: Column, random: np.random.Generator) -> NDArray[Any]:
    if column.levels:
        return np.resize(np.array(column.levels, object), _CHECK_ROW_COUNT)
    assert column.minimum is not None and column.maximum is not None
    span = column.maximum - column.minimum
    fractions = np.array([0.5, *random.uniform(0.05, 0.95, _CHECK_ROW_COUNT - 1)])
    decimals = 0 if column.is_integer else 2 - int(np.floor(np.log10(span or 1e-9)))
    return np.asarray(column.minimum + fractions * span).round(decimals)


def describe_model(model: Model, name: str, description: str) -> dict[str, Any]:
    """Return the JSON-compatible metadata that a page needs when the model runs on a server."""
    record = model.card.to_record()
    card = {
        "inputs": record["inputs"],
        "outputs": record["outputs"],
        "errors": record["errors"],
        "domain": record["domain"],
    }
    check_rows = create_check_rows(model)
    checks = check_rows.astype(object).where(check_rows.notna(), None).to_dict("records")
    return {"name": name, "about": description, "card": card, "checks": checks}


def create_portable_model(model: Model, name: str, description: str) -> PortableModel:
    """Convert `model` to the form that `runtime` evaluates, and verify it on its check rows.

    Raises:
        ModelTooLargeError: The model has too many constants.
    """
    portable = compile_program(model) | describe_model(model, name, description)
    portable["checks"] = [row for row in portable["checks"] if None not in row.values()]
    runtime.check(portable)
    return portable


def render_python_script(portable: PortableModel) -> str:
    """Return the source of `runtime` with `portable` embedded in it."""
    # Python compiles a raw string much faster than a large literal. JSON escapes the quotes in it.
    model_json = json.dumps(portable, separators=(",", ":"))
    source = Path(runtime.__file__).read_text(encoding="ascii")
    return source.replace('r"""{}"""', f'r"""{model_json}"""')


def format_accuracy(model: Model, *, validation: bool = False) -> str:
    """Return a sentence such as "RMSE on test rows: energy 120 kWh.".

    Args:
        validation: Report the validation error even if the card has a test error.
    """
    splits = ["validation", "cheap_validation"]
    if not validation:
        splits.insert(0, "test")
    split = next(name for name in splits if name in model.card.errors)
    metrics = model.card.errors[split]
    rows = "corrected low-fidelity simulations" if split == "cheap_validation" else f"{split} rows"
    first_output = model.card.outputs[0]
    if first_output.bin_edges:
        return f"F1 on {rows}: {metrics[first_output.name]['f1']:.1f}%."
    errors = [
        f"{column.name} {metrics[column.name]['rmse']:.4g} {column.unit or ''}".strip()
        for column in model.card.outputs
    ]
    return f"RMSE on {rows}: {', '.join(errors)}."
