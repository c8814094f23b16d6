"""From log-odds to probabilities and links."""
