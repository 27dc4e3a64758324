secbed: 1
summary: The CPU time of verifying and moderating, in batches and beside RSA-3072
programs:
  - [secbed-moderation-lab, bench]
