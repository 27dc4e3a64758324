secbed: 1
summary: An NDN forwarder, with routes from the topology or from a routing protocol. Applications include it and use {run}/nfd.sock
image: {option: forwarder, choices: {secbed: ndn, nfd: ndn-nfd}}
relays: [ndn]
speaks: ["ndn+udp:6363"]
options:
  forwarder: {type: choice, choices: [secbed, nfd], default: secbed, help: Ours or NFD's official image}
  cache: {type: integer, default: 8192, min: 0, help: The packets that the content store holds}
  cache_policy: {type: choice, choices: [lru, lfu, fifo, random], default: lru, help: What a full content store gives up}
  cache_admission: {type: ratio, default: 100%, help: The probability that passing Data is cached}
  pit_size: {type: integer, default: 1000000, min: 1, help: The most PIT entries}
  strategy:
    type: file
    choices: [best-route, multicast, random, asf]
    suffix: .py
    default_key: /
    starts_with: /
    optional: true
    help: "One of these or a Python file, or one for each prefix, as in {/data: asf, /x: mine.py}. By default best-route"
  multicast: {type: texts, default: [], help: Prefixes whose Interests go to every next hop}
  flood_defence: {type: choice, choices: [none, satisfaction], default: none, help: Against Interest flooding}
  link_reliability: {type: flag, default: false, help: Resend lost frames. Both ends of a link need it}
  congestion_marking: {type: flag, default: true, help: Mark packets when a link's queue builds up}
  face_mtu: {type: size, default: 1472B, min: 128B, max: 8800B, help: Longer packets are cut into NDNLPv2 fragments}
  routing: {type: choice, choices: [static, dv], default: static, help: "Routes from the topology, or by distance vector"}
  dv_interval: {type: duration, default: 1s, min: 10ms, help: The time between Sync Interests}
  dv_dead_interval: {type: duration, default: 4s, help: "The silence after which a neighbour is dead: two intervals or more"}
  dv_max_hops: {type: integer, default: 32, min: 1, max: 255, help: The most links on a path}
programs:
  forwarder:
    footprint: 2MB
    command:
      - secbed-forwarder
      - --implementation={forwarder}
      - --listen=ndn+unix://{run}/nfd.sock
      - --listen=ndn+udp://{address}:6363
      - "{routing=static}--route={route.ndn.prefix}=udp://{route.ndn.via}:6363,cost={route.ndn.cost}"
      - --inherit
      - --multicast={multicast}
      - --strategy={strategy.key}={strategy.value}
      - --cache={cache}
      - --cache-policy={cache_policy}
      - --cache-admission={cache_admission}
      - --pit-size={pit_size}
      - --flood-defence={flood_defence}
      - --link-reliability={link_reliability}
      - --congestion-marking={congestion_marking}
      - --seed={seed}
      - --mtu={face_mtu}
    env: {TMPDIR: "{run}"}
  dv:
    when: {routing: dv}
    learns_routes: [ndn]
    setup:
      - [secbed-dv, init, "/ndn/{node}", "--dir={state}/dv", "--card={public}/router.dv.json"]
    command:
      - secbed-dv
      - run
      - --dir={state}/dv
      - --socket={run}/nfd.sock
      - --trust={peers}
      - --neighbour=/ndn/{neighbours}=udp://{neighbours}:6363,cost={neighbours.cost}
      - --announce={announces.ndn}
      - --interval={dv_interval}
      - --dead-interval={dv_dead_interval}
      - --max-hops={dv_max_hops}
measures:
  cache_hits: {unit: count, increase: 'forwarder_interests_total{outcome="cache_hit"}'}
  aggregated: {unit: count, increase: 'forwarder_interests_total{outcome="aggregated"}'}
  forwarded: {unit: count, increase: 'forwarder_packets_total{direction="out",type="interest"}'}
  dropped: {unit: count, increase: forwarder_drops_total}
  peak_pending: {unit: count, peak: 'forwarder_table_entries{table="pit"}'}
  pit_full: {unit: count, increase: 'forwarder_drops_total{reason="pit_full"}', help: Interests that met a full PIT}
  flood_refused: {unit: count, increase: 'forwarder_drops_total{reason="flood_defence"}', help: Interests that the flooding defence refused}
  unsolicited: {unit: count, increase: 'forwarder_drops_total{reason="unsolicited_data"}', help: Data from a face that was not asked for it}
  strategy_faults:
    unit: count
    increase: forwarder_strategy_faults_total
    help: Exceptions and restarts of Python strategies
    warning: Correct the strategy; the node's file in logs/ has the traceback
  routing_interests: {unit: count, increase: dv_interests_total, help: Interests that dv sent}
  route_changes: {unit: count, increase: dv_route_changes_total, help: "Routes that dv added, changed or removed"}
deploy:
  only: {forwarder: secbed}
  env: {SECBED_NDN_SOCKET: "{run}/nfd.sock", NDN_CLIENT_TRANSPORT: "unix://{run}/nfd.sock"}
  listens:
    - {name: ndn, port: 6363, transport: udp, from: "{neighbours}", help: NDN}
  programs:
    forwarder:
      command:
        - secbed-forwarder
        - --listen=ndn+unix://{run}/nfd.sock
        - --listen=ndn+udp://{address}:6363
        - "{routing=static}--route={route.ndn.prefix}=udp://{route.ndn.via@ndn},cost={route.ndn.cost}"
        - --inherit
        - --multicast={multicast}
        - --strategy={strategy.key}={strategy.value}
        - --cache={cache}
        - --cache-policy={cache_policy}
        - --cache-admission={cache_admission}
        - --pit-size={pit_size}
        - --flood-defence={flood_defence}
        - --link-reliability={link_reliability}
        - --congestion-marking={congestion_marking}
        - --mtu={face_mtu}
    dv:
      when: {routing: dv}
      reloads: true
      command:
        - secbed-dv
        - run
        - --dir={state}/dv
        - --socket={run}/nfd.sock
        - --trust={peers}
        - --neighbour=/ndn/{neighbours}=udp://{neighbours@ndn},cost={neighbours.cost}
        - --announce={announces.ndn}
        - --interval={dv_interval}
        - --dead-interval={dv_dead_interval}
        - --max-hops={dv_max_hops}
  notes:
    - say: Your own NDN programs find the forwarder at `{run}/nfd.sock`. Start them with `./node run`.
