"""From candidates to links: evidence, its weighing, and one-to-one probabilities."""
