"""The demo runs the whole repair loop on a small shop that is served on loopback."""
