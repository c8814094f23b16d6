"""The MoAlign encoder: section 3 of the paper."""
