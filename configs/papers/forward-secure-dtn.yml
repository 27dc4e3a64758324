secbed: 1
title: Forward Secure Delay-Tolerant Networking
figures:
  figures-3-to-5:
    scenario: dtn-ping
    repeat: 3
    set: {interval: 2500ms, rate: 20/s, length: 5s}
    full: &long {set: {interval: 5s, rate: 10/s, length: 15s, key_pairs: 20}}
  figure-5b-buckets:
    scenario: dtn-ping
    repeat: 3
    set: {interval: 2500ms, rate: 20/s, length: 5s, scheme: puncturable, bucket_bits: 8, key_pairs: 1}
    full: *long
  # Each plays one whole period of its contacts.
  table-1-lunar:
    scenario: dtn-lunar
    repeat: 3
    set: {length: 4min, bundles: 24}
    full: {set: {length: 10min, bundles: 60}}
  table-1-village:
    scenario: dtn-village
    repeat: 3
    set: {length: 1d, bundles: 9, speed: 1920}
    full: {set: {length: 3d, bundles: 27}}
  table-1-vehicular:
    scenario: dtn-vehicular
    repeat: 3
    set:
      city: 1
      interval: 13min
      stops: puncturable
      bucket_bits: 0
      sources: &stops
        [centre, s1a, s1b, s1c, s1d, s1e, s2a, s2b, s2c, s2d, s3a, s3b, s3c, s3d, s4a, s4b, s4c, s4d, s5a, s5b, s5c,
         s5d, s6a, s6b, s6c, s6d, s7a, s7b, s7c, s7d, s8a, s8b, s8c, s8d, s9a, s9b, s9c, s9d, s10a, s10b, s10c, s10d,
         s11a, s11b, s11c, s11d, s12a, s12b, s12c, s12d, s13a, s13b, s13c, s13d]
      destinations: *stops
      rate: 134/h  # from each of 54 stops, so two a second in all
      length: 13min
      speed: 30
      redial: 400ms
    full: {set: {length: 26min, speed: 20}, sweep: {interval: [13min, 1min]}}
claims:
  - text: Making a puncturable key takes no longer than making an RSA key
    paper: "0.87"
    figure: figures-3-to-5
    of: {measure: keys.generate, where: {scheme: puncturable}}
    to: {measure: keys.generate, where: {scheme: rsa}}
    holds: {at_most: 1}
  - text: Loading a stored key at start-up costs about as much as with RSA
    paper: negligible difference
    figure: figures-3-to-5
    of: {measure: keys.load, where: {scheme: puncturable}}
    to: {measure: keys.load, where: {scheme: rsa}}
    not_comparable: The paper gives no figure, and this node checks every stored point's subgroup
  - text: Encryption costs at most 15.7 times as much as with RSA
    paper: "15.7"
    figure: figures-3-to-5
    of: {measure: alice.encrypt_time, where: {scheme: puncturable}}
    to: {measure: alice.encrypt_time, where: {scheme: rsa}}
    holds: {at_most: 15.7}
  - text: Decrypting and puncturing cost at most 14.27 times as much as with RSA
    paper: "14.27"
    figure: figures-3-to-5
    of: {measure: bob.decrypt_time, where: {scheme: puncturable}}
    to: {measure: bob.decrypt_time, where: {scheme: rsa}}
    holds: {at_most: 14.27}
  - text: A ping takes at most 11 times as long as with RSA
    paper: "11"
    figure: figures-3-to-5
    of: {measure: ping.rtt_p50, where: {scheme: puncturable}}
    to: {measure: ping.rtt_p50, where: {scheme: rsa}}
    holds: {at_most: 11}
  - text: A ping takes at most 48 times as long as with no security
    paper: "48"
    figure: figures-3-to-5
    of: {measure: ping.rtt_p50, where: {scheme: puncturable}}
    to: {measure: ping.rtt_p50, where: {scheme: none}}
    holds: {at_most: 48}
  - text: In the plain form, decryption slows within each interval (30 punctures or more, to 5 or fewer)
    paper: RTT from 115 to 200 ms
    figure: figures-3-to-5
    of: {measure: bob.decrypt_time_worn, where: {scheme: puncturable}}
    to: {measure: bob.decrypt_time_fresh, where: {scheme: puncturable}}
    holds: {at_least: 1.3}
  - text: With buckets, that sawtooth is gone
    figure: figure-5b-buckets
    of: {measure: bob.decrypt_time_worn}
    to: {measure: bob.decrypt_time_fresh}
    holds: {at_most: 1.3}
  - text: With n = 124 s and N = 3, no lunar bundle is late
    paper: "0"
    figure: table-1-lunar
    of: {measure: user.late}
    holds: {at_most: 0}
  - text: On the lunar stream, decryption slows no more than in figure 5b (the mean, to that at 5 punctures or fewer)
    paper: 200 ms to 115 ms
    figure: table-1-lunar
    of: {measure: user.decrypt_time}
    to: {measure: user.decrypt_time_fresh}
    holds: {at_most: 1.74}
  - text: With n = 1 day and N = 3, no bundle to the village is late
    paper: "0"
    figure: table-1-village
    of: {measure: user.late}
    holds: {at_most: 0}
  - text: With n = 13 min and N = 9, no bundle among 54 stops and 28 buses is late
    paper: "0"
    figure: table-1-vehicular
    of: {measure: late, where: {interval: 13min}}
    holds: {at_most: 0}
  - text: The buses deliver in 13 min on average
    paper: 749 s
    figure: table-1-vehicular
    of: {measure: reports.delay_mean, where: {interval: 13min}}
    not_comparable: The paper gives no map or timetable
  - text: Vehicular (a) is impractical, since at 1,560 punctures a decryption outlasts the 0.5 s between two bundles
    paper: 21.6 s
    figure: figures-3-to-5
    of: {measure: heavy.time, where: {scheme: puncturable}}
    holds: {at_least: 500ms}
  - text: Vehicular (b) makes the slowest decryption about 12 times as fast (1,560 punctures to 120)
    paper: 21.6 s to 1.8 s
    figure: figures-3-to-5
    of: {measure: heavy.time, where: {scheme: puncturable}}
    to: {measure: light.time, where: {scheme: puncturable}}
    holds: {at_least: 9, at_most: 15}
  - text: With buckets, vehicular (a) decrypts about as fast as (b)
    figure: figure-5b-buckets
    of: {measure: heavy.time}
    to: {measure: light.time}
    holds: {at_most: 1.3}
notes:
  - >-
    The paper used libforwardsec on BN-256 in IBR-DTN, on a Core i7-3770. These figures are for BLS12-381, so a time here
    over a time there is no speed-up. They include Ed25519 and durable commits, but for the last three, which time the scheme alone.
  - >-
    Table 1's bundles in an interval follow from its rates, so they are not claims. Its 5 for the lunar stream does not
    follow, since a bundle every 10 s puts 12 or 13 in 124 s.
  - >-
    The paper's vehicular traffic goes between random nodes, yet its 1,560 and 120 punctures count all of it against one
    key. The bus network is played as the paper describes it, and the decryptions are timed as it counts them.
