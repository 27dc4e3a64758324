secbed: 1
title: Forwarder
parts:
  - suite: forwarder
    title: CPU time for each exchange
    text: >-
      An exchange is one Interest and its Data, and the time includes the kernel's. The bare relay has the forwarder's
      sockets and batching, and reads no packet. [The reference](forwarder.md#benchmark) has the method.
  - paper: ndn-caching
    title: LRU against Che's approximation
    show: [lru/che]
not_run:
  - The rows beside NFD need `nfd` on the PATH, which this machine lacks.
  - "`secbed run ndn-caching` also compares LFU, FIFO and random replacement."
