"""What can be concluded from runs' metrics: diagnoses of one run, and comparisons of many. It needs only numpy."""
