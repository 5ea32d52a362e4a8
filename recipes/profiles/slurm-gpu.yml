# The cluster's default partition, with GPUs. Copy this file to name your own partitions and account.
slurm:
  # partition: cpu
  # account: my-project
  time: 12h
  cores: 8
  memory: 32G
  gpu:
    # partition: gpu
    gpus: 1
    cores: 4
  kinds:
    train: {time: 2d, gpus: 8, cores: 16, memory: 64G}
