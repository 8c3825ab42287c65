"""Does it work on real judgements? Public tables, our models and others, on the same splits."""
