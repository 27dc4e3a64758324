secbed: 1
summary: Each party's cost over its bare cryptography, and the daemons under load
programs:
  - [secbed-credentials-lab, bench, --rounds=30, --presentations=2000, --seconds=3]
