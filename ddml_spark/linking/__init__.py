"""The link model: signals by name, candidates, hiding, the ranker and reasons, all over a stored index."""
