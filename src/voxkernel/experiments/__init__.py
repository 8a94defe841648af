"""Trial runs, reports and plots."""
