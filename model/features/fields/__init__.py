"""The fields that two graphs have in common, and their values in a form to compare."""
