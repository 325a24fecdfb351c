"""The worker process, and the thread that keeps it busy."""
