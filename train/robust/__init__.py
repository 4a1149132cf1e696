"""The default recipe: made to survive another instrument, and to know when it does not know."""
