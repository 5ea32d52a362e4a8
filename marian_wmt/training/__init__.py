"""Methods around a training: the order of its data, and the choice among its checkpoints."""
