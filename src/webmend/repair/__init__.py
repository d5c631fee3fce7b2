"""The slow loop: detect a break, open a case, propose, and replay."""
