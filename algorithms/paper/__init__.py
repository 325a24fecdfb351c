"""Positioning from an axial pre-scan, after Wachinger, Keil and Navab 2005 (docs/methods.md)."""
