"""Gymnasium glue: making envs, turning their spaces into arrays, and stepping many at once. No torch."""
