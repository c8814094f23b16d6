"""The review page, and the routes that feed it."""
