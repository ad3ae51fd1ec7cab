"""The QK norm. `stage` wires its blocks together."""
