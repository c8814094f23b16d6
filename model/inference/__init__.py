"""A trained model, how it is stored, and what it makes of new entities."""
