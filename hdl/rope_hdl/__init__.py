"""What to build (`spec`, `config`), and the gateware that builds it (`core`, `verilog`)."""
