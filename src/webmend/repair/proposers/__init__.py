"""Proposers suggest selectors. A proposal is data, and only the gate can accept it."""
