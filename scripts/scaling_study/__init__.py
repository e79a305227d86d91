"""Scaling studies of sluice: scripts/scaling runs this package."""
