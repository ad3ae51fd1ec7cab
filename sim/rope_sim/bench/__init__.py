"""Benches under cocotb: the runner, and the whole core's bench."""
