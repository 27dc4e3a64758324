secbed: 1
title: Credentials
scenario: credentials-attacks
panels:
  - {title: Issuances, unit: 1/s, query: "sum by (node) (rate(abc_issued_total[$__rate_interval]))"}
  - {title: Showings accepted, unit: 1/s, query: "sum by (node) (rate(abc_accepted_total[$__rate_interval]))"}
  - title: Requests refused
    unit: 1/s
    query: "sum by (node, reason) (rate(abc_refused_total[$__rate_interval]))"
    legend: "{{node}}: {{reason}}"
  - title: Time to verify, median
    unit: s
    query: "histogram_quantile(0.5, sum by (node, le) (rate(abc_verification_seconds_bucket[$__rate_interval])))"
  - title: Time to prove, median
    unit: s
    query: "histogram_quantile(0.5, sum by (node, le) (rate(abc_proving_seconds_bucket[$__rate_interval])))"
  - {title: Holders on the revocation list, unit: count, query: "abc_revoked"}
