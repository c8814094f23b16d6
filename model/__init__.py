"""Graphs, their features, the MoAlign encoder, the matcher and their training."""
