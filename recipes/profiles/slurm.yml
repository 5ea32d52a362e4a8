# The cluster's default partition, on cores alone. Sizes are cut down to what its nodes have.
slurm:
  time: 12h
  cores: 8
  memory: 16G
  kinds:
    train: {time: 2d, cores: 16, memory: 32G}
