"""Buffers, batches and groupwise statistics, timed against their peers."""
