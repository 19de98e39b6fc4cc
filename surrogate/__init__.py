"""Fit surrogate models to tabular data, and store them as an ONNX graph and a JSON card."""

import os

# ONNX Runtime reads this variable on import, and otherwise sends telemetry to Microsoft.
os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")
