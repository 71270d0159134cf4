"""Learning: one file for each family of algorithms, each update written once as a pure function of tensors."""
