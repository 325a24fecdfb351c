"""Simulated patients and test objects, for the demo, the tests and training."""
