"""Terminal emulation and input encoding, free of I/O."""
