"""A trained version with the journal laid over it."""
