"""From raw trials to measures, verdicts and reports."""
