"""What lies under the `commands` fixture: the executables, and our end of their calls."""
