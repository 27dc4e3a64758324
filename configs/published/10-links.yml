secbed: 1
title: Links
parts:
  - suite: links
    title: Accuracy
    text: >-
      Each figure is the measurement over the setting, by the probe and by unmodified iperf3 or ping. Rates count headers.
      The targets for loss are 99% binomial intervals for one trial's packets.
  - suite: delay-line
    title: The delay line under a flood
    text: >-
      iperf3 sends packets of 1,500 B as fast as it can, or at the rate that a row names. Each delayed packet costs a read and a write on a TUN device, so
      packets may queue in front of the line.
