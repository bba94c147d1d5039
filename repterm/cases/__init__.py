"""Tests written as data in config.yaml."""
