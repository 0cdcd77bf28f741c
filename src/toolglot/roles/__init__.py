"""What each role is asked for one row, and how its answer is read."""
