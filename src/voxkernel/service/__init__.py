"""Enrolment and decisions: policy lives here, once."""
