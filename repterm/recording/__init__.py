"""Casts, and the pictures made from them."""
