"""The Graph, and the readers that make one from files."""
