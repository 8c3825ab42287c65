"""`make bench`: time and memory, of our own cases and of other tools."""
