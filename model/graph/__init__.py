"""What an input becomes: the Graph, a Record, and links between two graphs."""
