"""The evidence on candidate pairs: one module for each kind, behind one protocol."""
