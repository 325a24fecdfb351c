"""Datasets to slices; results to Structured Reports, Secondary Captures and JSON. No sockets."""
