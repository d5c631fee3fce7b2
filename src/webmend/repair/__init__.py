"""This package detects a break, opens a case, asks for proposals and replays them."""
