"""Running repterm files under pytest, and giving pytest's own tests a terminal."""
