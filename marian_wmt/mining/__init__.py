"""Find translations of each other among monolingual lines."""
