"""What the three commands share. `infer` is the lowest layer that has one. Nothing heavy is imported here."""
