"""Compiling what users write: the functions of a confidence set, and learners' classes."""
