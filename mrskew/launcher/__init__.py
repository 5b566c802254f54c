"""What the launching process works out for a run, whichever engine runs it."""
