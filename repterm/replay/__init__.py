"""Playing traces against today's program, and capturing them from a person."""
