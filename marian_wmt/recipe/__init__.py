"""From a YAML recipe to a plan."""
