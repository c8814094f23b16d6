"""The review page: its files, and entities laid out for it."""
