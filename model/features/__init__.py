"""What a graph says of its entities, as arrays for the encoder and the matcher."""
