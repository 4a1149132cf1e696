"""The networks, and everything else that ends up inside a model file. PyTorch only; no I/O."""
