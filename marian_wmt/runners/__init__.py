"""Run a plan, and keep the run folder."""
