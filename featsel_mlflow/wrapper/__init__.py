"""Selection by cross-validated score: the study, its choice and the evidence for it."""
