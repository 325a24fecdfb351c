"""The body model for SAR: outlines, mass and limits."""
