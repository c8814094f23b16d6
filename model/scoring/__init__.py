"""From evidence to log-odds: the network, its fitting, and its reasons."""
