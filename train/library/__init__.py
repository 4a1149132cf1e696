"""The library recipe: one or a few references a material, and limits from simulated remeasurement."""
