"""Synthetic pairs of graphs with known links, for the demo, the tests and the scale benchmarks."""

from moalign.model.evaluation.synthetic.sample import Sample, generate, write

__all__ = ["Sample", "generate", "write"]
