"""Selection without a validated model: clustering, scores, cuts and greedy searches."""
