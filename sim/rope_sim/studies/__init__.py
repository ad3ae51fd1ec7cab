"""What precision costs: against float64 (the sweep), and to a language model (``llm``)."""
