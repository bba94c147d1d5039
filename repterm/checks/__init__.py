"""Matchers, snapshots and traces."""
