"""``python -m rope_fpga`` is the ``rope-fpga`` command."""

from rope_fpga.cli import main

main()
