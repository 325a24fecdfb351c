"""The second detector: a small network reads single slices, and a fit joins what it says."""
