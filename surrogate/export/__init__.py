"""Export formats that run without ONNX Runtime: a program, a Python script and a workbook."""
