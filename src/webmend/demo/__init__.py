"""A small shop on loopback, and the whole loop told on it."""
