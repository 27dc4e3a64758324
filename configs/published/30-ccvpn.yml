secbed: 1
title: CCVPN
parts:
  - scenario: ccvpn-observer
    title: What an observer learns of a fetch
    text: >-
      A router between two gateways guesses which of 24 documents was fetched. Their sizes run from 2 kB to 1 MB, evenly in the
      logarithm, and are drawn anew for each round. Each is fetched 10 times in chunks of 8,000 B, and every fetch is guessed by
      random forests that learnt from eight other fetches of each document. The router knows when each fetch begins, and the links have
      no other traffic, delay or rate. The default is buckets and [cover](../explanation/ccvpn.md#cover). Buckets alone are
      `cover = false`. The bytes are those of both directions, without IP and UDP, and a fetch's time is the mean over the documents.
    show: [guesses, leaks, costs]
  - scenario: ccvpn-flood
    title: A flooder that solves puzzles
    text: >-
      The gateway has an allow-list and a tenth of a core, so a budget of one core is ten times its own. For 3 s the flooder sends
      up to 3,000 random handshakes a second, and spends what is left of its budget on true handshakes with solved puzzles. It hashes with
      the same code as an honest gateway. Meanwhile one tunnel keeps 32 requests for 10 kB in flight, and a new tunnel is made 8 times
      a second. A handshake succeeds if its tunnel delivers an object within 1 s. The default is the rising price, which starts
      at the fixed one of 14 bits. With no puzzles there is nothing to solve, so the flooder sends only the random handshakes
      and leaves the rest of its budget unspent.
    show: [goodput, handshakes, flood]
  - paper: ccvpn
    title: The paper's claims
    text: Objects have 10 kB, and each is asked for once. A figure without a unit is a ratio.
    show: [figure-3/model, figure-4/limit, figure-6/goodput, figure-6/round-trip]
  - suite: ccvpn
    title: Beside WireGuard
    text: >-
      The [reference](ccvpn.md#benchmark) has the method. The objects are no chunks of a file, so they get no cover, whose cost is
      in the observer's table above.
headlines:
  Goodput with objects of 1,200 B and an MTU of 9,000 B, over boringtun's: Goodput with 1,200 B, against boringtun
  Round trip at light load, over boringtun's: Round trip at light load, against boringtun
not_run:
  - The paper's 60 to 70 consumers and producers, with a core for each gateway, which two cores do not hold. `secbed reproduce ccvpn --full` has as many, under caps.
  - A flooder with more than one core, and a flood of a gateway that allows anyone, whose sealed boxes keep the fixed price.
  - An observer with a neural network, or of several fetches at once.
  - "`ccvpn-attacks` and `ccvpn-admission`, whose outcomes are yes or no and are checked by the tests, and `ccvpn-scaling`, for lack of time."
