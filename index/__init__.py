"""What is stored and searched: vector indexes, the bundle and the journal."""
