"""From files and data frames to graphs and seeds."""
