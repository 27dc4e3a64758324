# A deployment's first dashboard. scripts/generate compiles it into overview.json.
secbed: 1
title: Overview
scenario: ccvpn
panels:
  - {title: Daemons that answer, unit: count, query: 'up{job="secbed"}', legend: "{{node}}: {{program}}"}
  - {title: Daemons that can do their job, unit: count, query: secbed_healthy, legend: "{{node}}: {{program}}"}
  - title: Errors, by cause
    unit: 1/s
    query: sum by (node, cause) (rate(secbed_errors_total[$__rate_interval]))
    legend: "{{node}}: {{cause}}"
  - title: Alerts that are firing
    unit: count
    query: sum by (node, alertname) (ALERTS{alertstate="firing"})
    legend: "{{node}}: {{alertname}}"
