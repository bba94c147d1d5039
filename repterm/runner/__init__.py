"""Finding, loading and executing tests."""
