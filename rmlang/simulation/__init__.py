"""The true world and machine in motion. No learner is given anything from here but samples."""
