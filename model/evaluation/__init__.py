"""Metrics, and generated data with known links."""
