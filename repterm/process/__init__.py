"""Starting, reading and ending programs."""
