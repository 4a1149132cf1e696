"""A benchmark's results folder: reading it, scoring its ONNX files and tabling the scores, all without PyTorch."""
