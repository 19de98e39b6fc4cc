"""A bemsweep surrogate that needs only Python's standard library (2.7 or 3).

    predict({"insulation": 0.1, "wall": "Brick"})

returns each output `y`, its 90% interval `y_low` to `y_high`, and `extrapolated`, which is true
outside the trained ranges, where a constraint is violated and where simulations failed.
MODEL["card"] lists inputs, units and errors. Run this file to verify its predictions.
"""

import json
import math
import operator

if False:  # Rhino 7's Python has no annotations, and no `typing`
    from typing import Any  # noqa: F401

MODEL = json.loads(r"""{}""")
NAN = float("nan")

ELEMENTWISE_OPERATIONS = {
    "Add": operator.add,
    "Sub": operator.sub,
    "Mul": operator.mul,
    "Div": operator.truediv,
    "Neg": operator.neg,
    "Max": max,
    "Min": min,
    "Abs": abs,
    "Exp": math.exp,
    "Log": math.log,
    "Sqrt": math.sqrt,
    "Tanh": math.tanh,
    "Sin": math.sin,
    "Floor": math.floor,
    "Round": lambda x: 2 * round(x / 2) if x % 1 == 0.5 else round(x),
    "Pow": math.pow,
    "Less": operator.lt,
    "Greater": operator.gt,
    "Or": lambda a, b: a or b,
    "Not": operator.not_,
    "Where": lambda condition, a, b: a if condition else b,
}  # type: dict[str, Any]

VECTOR_OPERATIONS = {
    "Constant": lambda data: _restore_nans(data),
    "Pick": lambda data, x: [x[index] for index in data],
    "LookUp": lambda data, x: _restore_nans(data[int(x[0])]),
    "MatMul": lambda data, x: [sum(map(operator.mul, x, weights)) for weights in data],
    "Concat": lambda data, *vectors: [value for vector in vectors for value in vector],
    "ReduceSum": lambda data, x: [sum(x)],
    "ReduceMax": lambda data, x: [max(x)],
    "ArgMax": lambda data, x: [x.index(max(x))],
    "LabelEncoder": lambda data, x: [data.index(x[0])],
    "TreeEnsemble": lambda data, x: [sum(_evaluate_tree(tree, x) for tree in data)],
}  # type: dict[str, Any]


def predict(design, model=MODEL):
    # type: (dict[str, Any], Any) -> dict[str, Any]
    """Return the predictions for `design`, a dict with a number or a category for each input.

    Raises ValueError if an input is missing or invalid.
    """
    values = evaluate_steps(design, model)
    predictions = dict((name, values[index][0]) for name, index in model["results"].items())
    predictions["extrapolated"] = bool(predictions["extrapolated"])
    return predictions


def check(model=MODEL):
    # type: (Any) -> int
    """Compare `predict` with the check rows that bemsweep stored, and return their number.

    Raises ArithmeticError if a prediction differs.
    """
    for row in model["checks"]:
        for name, value in predict(row, model).items():
            if not abs(value - row[name]) <= 1e-6 * abs(row[name]) + 1e-9:
                raise ArithmeticError("%r is %r, and should be %r" % (name, value, row[name]))
    return len(model["checks"])


def evaluate_steps(design, model):
    # type: (dict[str, Any], Any) -> list[list[Any]]
    """Return the result of each of the model's steps, as a list of values."""
    is_classifier = bool(model["card"]["outputs"][0]["edges"])
    values = [[_read_input(column, design, is_classifier)] for column in model["card"]["inputs"]]
    for operation, operand_indices, data in model["steps"][len(values) :]:
        operands = [values[index] for index in operand_indices]
        if operation in VECTOR_OPERATIONS:
            values.append(VECTOR_OPERATIONS[operation](data, *operands))
        else:
            size = max(map(len, operands))
            rows = zip(*[x * size if len(x) == 1 else x for x in operands])
            values.append([_apply_function(ELEMENTWISE_OPERATIONS[operation], row) for row in rows])
    return values


def _read_input(column, design, allow_missing):
    # type: (Any, dict[str, Any], bool) -> Any
    name = column["name"]
    levels = column["levels"]
    value = design.get(name)
    if value is None and allow_missing:
        return "" if levels else NAN
    if levels:
        text = "%s" % (value,)
        if text not in levels:
            raise ValueError("%r must be one of %r; got %r" % (name, levels, value))
        return text
    number = _apply_function(float, [value]) if value is not None else NAN
    if math.isnan(number) or math.isinf(number):
        raise ValueError("%r must be a number; got %r" % (name, value))
    return number


def _apply_function(function, operands):
    # type: (Any, Any) -> float
    try:
        return float(function(*operands))
    except (ArithmeticError, ValueError):
        return NAN


def _restore_nans(data):
    # type: (Any) -> list[float]
    return [NAN if value is None else value for value in data]


def _evaluate_tree(tree, x):
    # type: (Any, list[float]) -> Any
    while isinstance(tree, list):  # [feature index, threshold, left subtree, right subtree]
        tree = tree[2] if x[tree[0]] <= tree[1] else tree[3]
    return tree


if __name__ == "__main__":
    print(MODEL["about"].encode("ascii", "replace").decode())
    print("%d check rows agree." % check())
