"""Training a speaker network with PyTorch, for export to ONNX."""
