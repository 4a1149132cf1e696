"""From a raw spectrum to what a classifier sees: one method a file."""
