"""Networks, each defined once as a function of named weights: on numpy to act, and on torch to learn."""
