"""A module for each feature. Its `jobs(bench)` writes the input for a job, and yields that job."""
