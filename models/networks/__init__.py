"""One file for each network, the layers that they share, and their registry."""
