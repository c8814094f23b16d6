"""The HTTP service: its routes, guards and life cycle."""
