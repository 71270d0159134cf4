"""Feeds take fragments from the workers, and decide which batches the learner gets, and how many."""
