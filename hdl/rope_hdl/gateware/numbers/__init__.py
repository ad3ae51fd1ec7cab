"""Between number formats, by way of `Unpacked` numbers."""
