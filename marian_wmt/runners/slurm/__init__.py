"""Hand a whole plan to Slurm, which then needs no driver."""
