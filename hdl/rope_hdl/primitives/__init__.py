"""DSP and RAM blocks. Only these modules instantiate what a vendor provides."""
