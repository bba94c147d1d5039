"""Test terminal programs in a real PTY."""

__version__ = "0.1.0"
