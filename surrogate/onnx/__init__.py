"""Record numpy expressions as ONNX graphs."""
