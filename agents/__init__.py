"""Stage 2: the agent protocol, the agents, and the one cross-validation loop."""
