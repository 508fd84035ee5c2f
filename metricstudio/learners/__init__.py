"""The metric learners, one file a method."""
