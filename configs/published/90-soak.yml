secbed: 1
title: Soak
parts:
  - soak: disaster-relief
    title: The demo under random faults
    text: This is one run under Docker with [checks](soak.md#soak) that pass or fail. Its counts are no estimates, and have no intervals.
