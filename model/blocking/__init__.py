"""Candidates by shared terms, linked neighbours and near vectors."""
