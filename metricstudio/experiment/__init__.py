"""Method specs, the engine that runs them, and its results."""
