"""Moved to `algorithms.result`."""

from algorithms.result import ADVICE, Body, Check, Estimate, Tissue

__all__ = ["ADVICE", "Body", "Check", "Estimate", "Tissue"]
