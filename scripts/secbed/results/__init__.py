"""From raw trials to measures, verdicts and reports. Everything here is a pure function of them."""
