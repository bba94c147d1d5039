"""The parts of a trace: its events, how the log becomes them, its file and its matchers."""
