secbed: 1
title: Two bundles a second across a bus network
description: >-
  Stops write to each other, and buses carry their bundles from line to line. The paper's case (a) has
  n = 13 min, and case (b) n = 1 min. N covers a delay of 98 min, and so is 9 or 99. By default two lines run, and two
  stops send everything to the centre, whose key then takes the 1,560 punctures in an interval that the paper calls
  impractical. `city: 1` runs all 13 lines, with 54 stops and 28 buses.
params:
  interval: 13min
  bucket_bits: 8
  speed: 10
  city: 0
  sources: [s1e, s2b]
  destinations: [centre]  # each bundle goes to a random one
  stops: none  # the scheme of the stops other than the centre, which they need to be destinations
  rate: 1/s  # of each source
  length: 26min  # two intervals' time holds one whole interval, wherever it starts
  max_delay: 98min
  wait: 124min
  redial: 200ms  # longer spares the host, but a contact is noticed later
sweep: {interval: [13min, 1min]}
# The longer delay lets a busy host miss many buses.
short: {interval: 13min, speed: 100, sources: [s1e], rate: 10/min, length: 2min, max_delay: 8h, wait: 8h}
time_scale: $speed
nodes:
  centre: {role: dtn, with: &key {interval: $interval, max_delay: $max_delay, bucket_bits: $bucket_bits, redial: $redial}}
  s1a: &stop {role: dtn, with: {<<: *key, scheme: $stops}}
  s1b: *stop
  s1c: *stop
  s1d: *stop
  s1e: *stop
  bus1x: &bus {role: dtn, with: {scheme: none, redial: $redial}}
  bus1y: *bus
  bus1z: *bus
  s2a: *stop
  s2b: *stop
  s2c: *stop
  s2d: *stop
  bus2x: *bus
  bus2y: *bus
  bus2z: *bus
  s3a: &outer_stop {<<: *stop, count: $city}
  s3b: *outer_stop
  s3c: *outer_stop
  s3d: *outer_stop
  bus3x: &outer_bus {<<: *bus, count: $city}
  bus3y: *outer_bus
  s4a: *outer_stop
  s4b: *outer_stop
  s4c: *outer_stop
  s4d: *outer_stop
  bus4x: *outer_bus
  bus4y: *outer_bus
  s5a: *outer_stop
  s5b: *outer_stop
  s5c: *outer_stop
  s5d: *outer_stop
  bus5x: *outer_bus
  bus5y: *outer_bus
  s6a: *outer_stop
  s6b: *outer_stop
  s6c: *outer_stop
  s6d: *outer_stop
  bus6x: *outer_bus
  bus6y: *outer_bus
  s7a: *outer_stop
  s7b: *outer_stop
  s7c: *outer_stop
  s7d: *outer_stop
  bus7x: *outer_bus
  bus7y: *outer_bus
  s8a: *outer_stop
  s8b: *outer_stop
  s8c: *outer_stop
  s8d: *outer_stop
  bus8x: *outer_bus
  bus8y: *outer_bus
  s9a: *outer_stop
  s9b: *outer_stop
  s9c: *outer_stop
  s9d: *outer_stop
  bus9x: *outer_bus
  bus9y: *outer_bus
  s10a: *outer_stop
  s10b: *outer_stop
  s10c: *outer_stop
  s10d: *outer_stop
  bus10x: *outer_bus
  bus10y: *outer_bus
  s11a: *outer_stop
  s11b: *outer_stop
  s11c: *outer_stop
  s11d: *outer_stop
  bus11x: *outer_bus
  bus11y: *outer_bus
  s12a: *outer_stop
  s12b: *outer_stop
  s12c: *outer_stop
  s12d: *outer_stop
  bus12x: *outer_bus
  bus12y: *outer_bus
  s13a: *outer_stop
  s13b: *outer_stop
  s13c: *outer_stop
  s13d: *outer_stop
  bus13x: *outer_bus
  bus13y: *outer_bus
# Each line runs a few seconds after the last, so that the host does not open and close all their links at once.
links:
  # Line 1: centre, s1a, s1b, s1c, s1d, s1e
  - {between: [bus1x, centre], rate: 1mbit, contacts: {at: 120s, for: 1min, every: 12min}}
  - {between: [bus1x, s1a], rate: 1mbit, contacts: {at: 240s, for: 1min, every: 12min}}
  - {between: [bus1x, s1b], rate: 1mbit, contacts: {at: 360s, for: 1min, every: 12min}}
  - {between: [bus1x, s1c], rate: 1mbit, contacts: {at: 480s, for: 1min, every: 12min}}
  - {between: [bus1x, s1d], rate: 1mbit, contacts: {at: 600s, for: 1min, every: 12min}}
  - {between: [bus1x, s1e], rate: 1mbit, contacts: {at: 0s, for: 1min, every: 12min}}
  - {between: [bus1y, centre], rate: 1mbit, contacts: {at: 360s, for: 1min, every: 12min}}
  - {between: [bus1y, s1a], rate: 1mbit, contacts: {at: 480s, for: 1min, every: 12min}}
  - {between: [bus1y, s1b], rate: 1mbit, contacts: {at: 600s, for: 1min, every: 12min}}
  - {between: [bus1y, s1c], rate: 1mbit, contacts: {at: 0s, for: 1min, every: 12min}}
  - {between: [bus1y, s1d], rate: 1mbit, contacts: {at: 120s, for: 1min, every: 12min}}
  - {between: [bus1y, s1e], rate: 1mbit, contacts: {at: 240s, for: 1min, every: 12min}}
  - {between: [bus1z, centre], rate: 1mbit, contacts: {at: 600s, for: 1min, every: 12min}}
  - {between: [bus1z, s1a], rate: 1mbit, contacts: {at: 0s, for: 1min, every: 12min}}
  - {between: [bus1z, s1b], rate: 1mbit, contacts: {at: 120s, for: 1min, every: 12min}}
  - {between: [bus1z, s1c], rate: 1mbit, contacts: {at: 240s, for: 1min, every: 12min}}
  - {between: [bus1z, s1d], rate: 1mbit, contacts: {at: 360s, for: 1min, every: 12min}}
  - {between: [bus1z, s1e], rate: 1mbit, contacts: {at: 480s, for: 1min, every: 12min}}
  # Line 2: s1c, s2a, s2b, s2c, s2d
  - {between: [bus2x, s1c], rate: 1mbit, contacts: {at: 184s, for: 1min, every: 10min}}
  - {between: [bus2x, s2a], rate: 1mbit, contacts: {at: 304s, for: 1min, every: 10min}}
  - {between: [bus2x, s2b], rate: 1mbit, contacts: {at: 424s, for: 1min, every: 10min}}
  - {between: [bus2x, s2c], rate: 1mbit, contacts: {at: 544s, for: 1min, every: 10min}}
  - {between: [bus2x, s2d], rate: 1mbit, contacts: {at: 64s, for: 1min, every: 10min}}
  - {between: [bus2y, s1c], rate: 1mbit, contacts: {at: 364s, for: 1min, every: 10min}}
  - {between: [bus2y, s2a], rate: 1mbit, contacts: {at: 484s, for: 1min, every: 10min}}
  - {between: [bus2y, s2b], rate: 1mbit, contacts: {at: 4s, for: 1min, every: 10min}}
  - {between: [bus2y, s2c], rate: 1mbit, contacts: {at: 124s, for: 1min, every: 10min}}
  - {between: [bus2y, s2d], rate: 1mbit, contacts: {at: 244s, for: 1min, every: 10min}}
  - {between: [bus2z, s1c], rate: 1mbit, contacts: {at: 544s, for: 1min, every: 10min}}
  - {between: [bus2z, s2a], rate: 1mbit, contacts: {at: 64s, for: 1min, every: 10min}}
  - {between: [bus2z, s2b], rate: 1mbit, contacts: {at: 184s, for: 1min, every: 10min}}
  - {between: [bus2z, s2c], rate: 1mbit, contacts: {at: 304s, for: 1min, every: 10min}}
  - {between: [bus2z, s2d], rate: 1mbit, contacts: {at: 424s, for: 1min, every: 10min}}
  # Line 3: centre, s3a, s3b, s3c, s3d
  - {between: [bus3x, centre], rate: 1mbit, contacts: {at: 249s, for: 1min, every: 10min}}
  - {between: [bus3x, s3a], rate: 1mbit, contacts: {at: 369s, for: 1min, every: 10min}}
  - {between: [bus3x, s3b], rate: 1mbit, contacts: {at: 489s, for: 1min, every: 10min}}
  - {between: [bus3x, s3c], rate: 1mbit, contacts: {at: 9s, for: 1min, every: 10min}}
  - {between: [bus3x, s3d], rate: 1mbit, contacts: {at: 129s, for: 1min, every: 10min}}
  - {between: [bus3y, centre], rate: 1mbit, contacts: {at: 549s, for: 1min, every: 10min}}
  - {between: [bus3y, s3a], rate: 1mbit, contacts: {at: 69s, for: 1min, every: 10min}}
  - {between: [bus3y, s3b], rate: 1mbit, contacts: {at: 189s, for: 1min, every: 10min}}
  - {between: [bus3y, s3c], rate: 1mbit, contacts: {at: 309s, for: 1min, every: 10min}}
  - {between: [bus3y, s3d], rate: 1mbit, contacts: {at: 429s, for: 1min, every: 10min}}
  # Line 4: centre, s4a, s4b, s4c, s4d
  - {between: [bus4x, centre], rate: 1mbit, contacts: {at: 313s, for: 1min, every: 10min}}
  - {between: [bus4x, s4a], rate: 1mbit, contacts: {at: 433s, for: 1min, every: 10min}}
  - {between: [bus4x, s4b], rate: 1mbit, contacts: {at: 553s, for: 1min, every: 10min}}
  - {between: [bus4x, s4c], rate: 1mbit, contacts: {at: 73s, for: 1min, every: 10min}}
  - {between: [bus4x, s4d], rate: 1mbit, contacts: {at: 193s, for: 1min, every: 10min}}
  - {between: [bus4y, centre], rate: 1mbit, contacts: {at: 13s, for: 1min, every: 10min}}
  - {between: [bus4y, s4a], rate: 1mbit, contacts: {at: 133s, for: 1min, every: 10min}}
  - {between: [bus4y, s4b], rate: 1mbit, contacts: {at: 253s, for: 1min, every: 10min}}
  - {between: [bus4y, s4c], rate: 1mbit, contacts: {at: 373s, for: 1min, every: 10min}}
  - {between: [bus4y, s4d], rate: 1mbit, contacts: {at: 493s, for: 1min, every: 10min}}
  # Line 5: centre, s5a, s5b, s5c, s5d
  - {between: [bus5x, centre], rate: 1mbit, contacts: {at: 378s, for: 1min, every: 10min}}
  - {between: [bus5x, s5a], rate: 1mbit, contacts: {at: 498s, for: 1min, every: 10min}}
  - {between: [bus5x, s5b], rate: 1mbit, contacts: {at: 18s, for: 1min, every: 10min}}
  - {between: [bus5x, s5c], rate: 1mbit, contacts: {at: 138s, for: 1min, every: 10min}}
  - {between: [bus5x, s5d], rate: 1mbit, contacts: {at: 258s, for: 1min, every: 10min}}
  - {between: [bus5y, centre], rate: 1mbit, contacts: {at: 78s, for: 1min, every: 10min}}
  - {between: [bus5y, s5a], rate: 1mbit, contacts: {at: 198s, for: 1min, every: 10min}}
  - {between: [bus5y, s5b], rate: 1mbit, contacts: {at: 318s, for: 1min, every: 10min}}
  - {between: [bus5y, s5c], rate: 1mbit, contacts: {at: 438s, for: 1min, every: 10min}}
  - {between: [bus5y, s5d], rate: 1mbit, contacts: {at: 558s, for: 1min, every: 10min}}
  # Line 6: s1b, s6a, s6b, s6c, s6d
  - {between: [bus6x, s1b], rate: 1mbit, contacts: {at: 442s, for: 1min, every: 10min}}
  - {between: [bus6x, s6a], rate: 1mbit, contacts: {at: 562s, for: 1min, every: 10min}}
  - {between: [bus6x, s6b], rate: 1mbit, contacts: {at: 82s, for: 1min, every: 10min}}
  - {between: [bus6x, s6c], rate: 1mbit, contacts: {at: 202s, for: 1min, every: 10min}}
  - {between: [bus6x, s6d], rate: 1mbit, contacts: {at: 322s, for: 1min, every: 10min}}
  - {between: [bus6y, s1b], rate: 1mbit, contacts: {at: 142s, for: 1min, every: 10min}}
  - {between: [bus6y, s6a], rate: 1mbit, contacts: {at: 262s, for: 1min, every: 10min}}
  - {between: [bus6y, s6b], rate: 1mbit, contacts: {at: 382s, for: 1min, every: 10min}}
  - {between: [bus6y, s6c], rate: 1mbit, contacts: {at: 502s, for: 1min, every: 10min}}
  - {between: [bus6y, s6d], rate: 1mbit, contacts: {at: 22s, for: 1min, every: 10min}}
  # Line 7: s1d, s7a, s7b, s7c, s7d
  - {between: [bus7x, s1d], rate: 1mbit, contacts: {at: 507s, for: 1min, every: 10min}}
  - {between: [bus7x, s7a], rate: 1mbit, contacts: {at: 27s, for: 1min, every: 10min}}
  - {between: [bus7x, s7b], rate: 1mbit, contacts: {at: 147s, for: 1min, every: 10min}}
  - {between: [bus7x, s7c], rate: 1mbit, contacts: {at: 267s, for: 1min, every: 10min}}
  - {between: [bus7x, s7d], rate: 1mbit, contacts: {at: 387s, for: 1min, every: 10min}}
  - {between: [bus7y, s1d], rate: 1mbit, contacts: {at: 207s, for: 1min, every: 10min}}
  - {between: [bus7y, s7a], rate: 1mbit, contacts: {at: 327s, for: 1min, every: 10min}}
  - {between: [bus7y, s7b], rate: 1mbit, contacts: {at: 447s, for: 1min, every: 10min}}
  - {between: [bus7y, s7c], rate: 1mbit, contacts: {at: 567s, for: 1min, every: 10min}}
  - {between: [bus7y, s7d], rate: 1mbit, contacts: {at: 87s, for: 1min, every: 10min}}
  # Line 8: s2b, s8a, s8b, s8c, s8d
  - {between: [bus8x, s2b], rate: 1mbit, contacts: {at: 571s, for: 1min, every: 10min}}
  - {between: [bus8x, s8a], rate: 1mbit, contacts: {at: 91s, for: 1min, every: 10min}}
  - {between: [bus8x, s8b], rate: 1mbit, contacts: {at: 211s, for: 1min, every: 10min}}
  - {between: [bus8x, s8c], rate: 1mbit, contacts: {at: 331s, for: 1min, every: 10min}}
  - {between: [bus8x, s8d], rate: 1mbit, contacts: {at: 451s, for: 1min, every: 10min}}
  - {between: [bus8y, s2b], rate: 1mbit, contacts: {at: 271s, for: 1min, every: 10min}}
  - {between: [bus8y, s8a], rate: 1mbit, contacts: {at: 391s, for: 1min, every: 10min}}
  - {between: [bus8y, s8b], rate: 1mbit, contacts: {at: 511s, for: 1min, every: 10min}}
  - {between: [bus8y, s8c], rate: 1mbit, contacts: {at: 31s, for: 1min, every: 10min}}
  - {between: [bus8y, s8d], rate: 1mbit, contacts: {at: 151s, for: 1min, every: 10min}}
  # Line 9: s3b, s9a, s9b, s9c, s9d
  - {between: [bus9x, s3b], rate: 1mbit, contacts: {at: 36s, for: 1min, every: 10min}}
  - {between: [bus9x, s9a], rate: 1mbit, contacts: {at: 156s, for: 1min, every: 10min}}
  - {between: [bus9x, s9b], rate: 1mbit, contacts: {at: 276s, for: 1min, every: 10min}}
  - {between: [bus9x, s9c], rate: 1mbit, contacts: {at: 396s, for: 1min, every: 10min}}
  - {between: [bus9x, s9d], rate: 1mbit, contacts: {at: 516s, for: 1min, every: 10min}}
  - {between: [bus9y, s3b], rate: 1mbit, contacts: {at: 336s, for: 1min, every: 10min}}
  - {between: [bus9y, s9a], rate: 1mbit, contacts: {at: 456s, for: 1min, every: 10min}}
  - {between: [bus9y, s9b], rate: 1mbit, contacts: {at: 576s, for: 1min, every: 10min}}
  - {between: [bus9y, s9c], rate: 1mbit, contacts: {at: 96s, for: 1min, every: 10min}}
  - {between: [bus9y, s9d], rate: 1mbit, contacts: {at: 216s, for: 1min, every: 10min}}
  # Line 10: s4c, s10a, s10b, s10c, s10d
  - {between: [bus10x, s4c], rate: 1mbit, contacts: {at: 100s, for: 1min, every: 10min}}
  - {between: [bus10x, s10a], rate: 1mbit, contacts: {at: 220s, for: 1min, every: 10min}}
  - {between: [bus10x, s10b], rate: 1mbit, contacts: {at: 340s, for: 1min, every: 10min}}
  - {between: [bus10x, s10c], rate: 1mbit, contacts: {at: 460s, for: 1min, every: 10min}}
  - {between: [bus10x, s10d], rate: 1mbit, contacts: {at: 580s, for: 1min, every: 10min}}
  - {between: [bus10y, s4c], rate: 1mbit, contacts: {at: 400s, for: 1min, every: 10min}}
  - {between: [bus10y, s10a], rate: 1mbit, contacts: {at: 520s, for: 1min, every: 10min}}
  - {between: [bus10y, s10b], rate: 1mbit, contacts: {at: 40s, for: 1min, every: 10min}}
  - {between: [bus10y, s10c], rate: 1mbit, contacts: {at: 160s, for: 1min, every: 10min}}
  - {between: [bus10y, s10d], rate: 1mbit, contacts: {at: 280s, for: 1min, every: 10min}}
  # Line 11: s5b, s11a, s11b, s11c, s11d
  - {between: [bus11x, s5b], rate: 1mbit, contacts: {at: 165s, for: 1min, every: 10min}}
  - {between: [bus11x, s11a], rate: 1mbit, contacts: {at: 285s, for: 1min, every: 10min}}
  - {between: [bus11x, s11b], rate: 1mbit, contacts: {at: 405s, for: 1min, every: 10min}}
  - {between: [bus11x, s11c], rate: 1mbit, contacts: {at: 525s, for: 1min, every: 10min}}
  - {between: [bus11x, s11d], rate: 1mbit, contacts: {at: 45s, for: 1min, every: 10min}}
  - {between: [bus11y, s5b], rate: 1mbit, contacts: {at: 465s, for: 1min, every: 10min}}
  - {between: [bus11y, s11a], rate: 1mbit, contacts: {at: 585s, for: 1min, every: 10min}}
  - {between: [bus11y, s11b], rate: 1mbit, contacts: {at: 105s, for: 1min, every: 10min}}
  - {between: [bus11y, s11c], rate: 1mbit, contacts: {at: 225s, for: 1min, every: 10min}}
  - {between: [bus11y, s11d], rate: 1mbit, contacts: {at: 345s, for: 1min, every: 10min}}
  # Line 12: s6c, s12a, s12b, s12c, s12d
  - {between: [bus12x, s6c], rate: 1mbit, contacts: {at: 229s, for: 1min, every: 10min}}
  - {between: [bus12x, s12a], rate: 1mbit, contacts: {at: 349s, for: 1min, every: 10min}}
  - {between: [bus12x, s12b], rate: 1mbit, contacts: {at: 469s, for: 1min, every: 10min}}
  - {between: [bus12x, s12c], rate: 1mbit, contacts: {at: 589s, for: 1min, every: 10min}}
  - {between: [bus12x, s12d], rate: 1mbit, contacts: {at: 109s, for: 1min, every: 10min}}
  - {between: [bus12y, s6c], rate: 1mbit, contacts: {at: 529s, for: 1min, every: 10min}}
  - {between: [bus12y, s12a], rate: 1mbit, contacts: {at: 49s, for: 1min, every: 10min}}
  - {between: [bus12y, s12b], rate: 1mbit, contacts: {at: 169s, for: 1min, every: 10min}}
  - {between: [bus12y, s12c], rate: 1mbit, contacts: {at: 289s, for: 1min, every: 10min}}
  - {between: [bus12y, s12d], rate: 1mbit, contacts: {at: 409s, for: 1min, every: 10min}}
  # Line 13: s9c, s13a, s13b, s13c, s13d
  - {between: [bus13x, s9c], rate: 1mbit, contacts: {at: 294s, for: 1min, every: 10min}}
  - {between: [bus13x, s13a], rate: 1mbit, contacts: {at: 414s, for: 1min, every: 10min}}
  - {between: [bus13x, s13b], rate: 1mbit, contacts: {at: 534s, for: 1min, every: 10min}}
  - {between: [bus13x, s13c], rate: 1mbit, contacts: {at: 54s, for: 1min, every: 10min}}
  - {between: [bus13x, s13d], rate: 1mbit, contacts: {at: 174s, for: 1min, every: 10min}}
  - {between: [bus13y, s9c], rate: 1mbit, contacts: {at: 594s, for: 1min, every: 10min}}
  - {between: [bus13y, s13a], rate: 1mbit, contacts: {at: 114s, for: 1min, every: 10min}}
  - {between: [bus13y, s13b], rate: 1mbit, contacts: {at: 234s, for: 1min, every: 10min}}
  - {between: [bus13y, s13c], rate: 1mbit, contacts: {at: 354s, for: 1min, every: 10min}}
  - {between: [bus13y, s13d], rate: 1mbit, contacts: {at: 474s, for: 1min, every: 10min}}
timeline:
  - {at: 0s, node: $sources, do: traffic, spread: 30s, with: {to: $destinations, rate: $rate, for: $length, size: 200B, timeout: 0s}, as: reports}
  - {at: $length, until: settled >= reports.sent, within: $wait}
measures:
  late: sum(*.late)
  settled: reports.delivered + late
  punctures: max(*.punctures)
  key_size: max(*.key_size)
  decrypt_time: mean(*.decrypt_time)
expect:
  - {that: settled == reports.sent, say: "Each bundle was delivered once, or refused as late"}
  - {that: punctures > 0, say: The bundles were sealed and left their punctures}
tables:
  - name: delivery
    title: Delivery and its cost
    measures: [reports.delivered, reports.delay_mean, reports.delay_max, late, punctures, key_size, decrypt_time]
    labels:
      {interval: Interval, reports.delivered: Delivered, reports.delay_mean: Mean delay, reports.delay_max: Longest delay, late: Late,
       punctures: Most punctures in an interval, key_size: Largest key, decrypt_time: CPU for each delivery}
notes:
  - say: >-
      The paper gives only the network's size, so the map and timetable are made up. In place of RUTS, bundles take the
      routes with the fewest changes.
