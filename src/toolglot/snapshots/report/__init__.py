"""A snapshot's report.html."""
