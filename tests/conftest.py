"""Hypothesis is seeded and quick, unless pytest is given --hypothesis-profile=long."""

from hypothesis import HealthCheck, settings

_PATIENT = settings(deadline=None, database=None, suppress_health_check=list(HealthCheck))
settings.register_profile("quick", _PATIENT, max_examples=50, derandomize=True)
settings.register_profile("long", _PATIENT, max_examples=2000, derandomize=False, print_blob=True)
settings.load_profile("quick")
