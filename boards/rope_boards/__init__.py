"""Boards: bitstreams with a self-test and a host link, the driver, and the emulator."""
