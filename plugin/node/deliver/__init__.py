"""Sending results and alerts: the queues, and the transports that they use."""
