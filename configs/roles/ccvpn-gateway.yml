secbed: 1
summary: Either end of CCVPN tunnels, or both, named /gateway/NODE
include: [ccvpn-node]
relays: true
announces: ["{protocol}:/gateway/{node}"]
needs: ["{protocol}:/gateway/{tunnels_to}", "{protocol}:/gateway/{partners}"]
options:
  inside: {type: nodes, help: The neighbours in its trusted domain. All others are outside}
  tunnels_to: {type: nodes, default: [], help: The gateways that it asks. Several share the load}
  partners: {type: nodes, default: [], help: "Further gateways that it asks, each only for /private/NODE"}
  serves: {type: nodes, default: [], help: The gateways that may ask it}
  open: {type: flag, default: false, help: Whether it also serves any other gateway that knows its public key}
  admits: {type: texts, default: [], help: "Also admit any gateway whose credential proves these, such as role = medic"}
  issuer: {type: node, roles: [abc-issuer], optional: true, help: Whose credentials it admits. The scheme is bbs or idemix}
  shows: {type: texts, default: [], help: For the role ccvpn-holder}
  socket: {type: text, optional: true, help: For the role ccvpn-office}
  private: {type: texts, default: [/private], help: The prefixes that go into its tunnels}
  mode:
    type: choice
    choices: [handshake, public-key, shared-key, "off"]
    default: handshake
    help: How tunnels are keyed. With `off` the node is a plain forwarder
  padding: {type: choice, choices: [buckets, fixed, "off"], default: buckets}
  interest_size: {type: size, default: 256B, min: 32B, max: 65535B, help: What fixed padding fills Interests to}
  content_size: {type: size, default: 10500B, min: 32B, max: 65535B, help: What fixed padding fills content to}
  cover: {type: flag, default: true, help: "Whether cover requests hide the lengths of files, unless padding is off"}
  workers: {type: integer, default: 1, min: 1, max: 64}
  rekey: {type: duration, default: 2min, min: 500ms, max: 2min}
  keepalive: {type: duration, optional: true, min: 500ms, max: 2min, help: "How often an idle tunnel is tested. Unset, it is silent in a scenario"}
  without:
    type: choice
    choices: [nothing, tunnel, padding, cover, rotating-tags, puzzles, rising-price, policy, proofs, binding, box-refusal, answer-check]
    default: nothing
    help: The defence that is taken away, as the control of an attack
setup:
  - [secbed-ccvpn-lab, set-up-gateway, "--state={state}", "--public={public}"]
programs:
  gateway:
    command:
      - secbed-ccvpn-lab
      - gateway
      - --node={node}
      - --address={address}
      - --state={state}
      - --peers={peers}
      - --protocol={protocol}
      - --transport={transport}
      - --route={route.via},{route.prefix}
      - --inside={inside}
      - --tunnel-to={tunnels_to}
      - --partner={partners}
      - --socket={run}/{socket}
      - --serve={serves}
      - --admit={admits}
      - --issuer={issuer}
      - --show={shows}
      - --private={private}
      - --mode={mode}
      - --padding={padding}
      - --interest-size={interest_size}
      - --content-size={content_size}
      - --cover={cover}
      - --open={open}
      - --workers={workers}
      - --rekey={rekey}
      - --keepalive={keepalive}
      - --without={without}
measures:
  encapsulation: {unit: s, p50: interest_encapsulated, computing: true, help: Algorithm 1}
  decapsulation: {unit: s, p50: interest_decapsulated, computing: true, help: Algorithm 2}
  encryption: {unit: s, p50: content_encrypted, computing: true, help: Algorithm 3}
  decryption: {unit: s, p50: content_decrypted, computing: true, help: Algorithm 4}
  served: {unit: count, increase: 'ccvpn_events_total{event="content_encrypted"}'}
  sessions: {unit: count, increase: 'ccvpn_events_total{event="session_started"}'}
  challenges: {unit: count, increase: 'ccvpn_events_total{event="challenge"}'}
  public_key_operations: {unit: count, increase: ccvpn_public_key_operations_total}
  admitted: {unit: count, increase: 'ccvpn_admissions_total{outcome="admitted"}', help: Presentations that it accepted}
  refused: {unit: count, increase: 'ccvpn_drops_total{reason="refused"}', help: Refusals that it sent or got}
  sealed_boxes: {unit: count, increase: 'ccvpn_drops_total{reason="sealed_box"}', help: Refused because it admits by credential}
  forged: {unit: count, increase: 'ccvpn_drops_total{reason="forged"}'}
  wrong_answers: {unit: count, increase: 'ccvpn_drops_total{reason="wrong_answer"}', help: Replies that did not answer their Interest}
  dropped: {unit: count, increase: ccvpn_drops_total}
  peak_pending: {unit: count, peak: ccvpn_pending_interests}
deploy:
  # A shared key would have to leave the host that made it.
  only: {without: nothing, open: false, mode: [handshake, public-key, credential], padding: [buckets, fixed]}
  keys:
    gateway: {command: [secbed-ccvpn, keygen, "{state}/gateway.key"], creates: "{state}/gateway.key"}
    gateway-public: {command: [secbed-ccvpn, pubkey, "{state}/gateway.key"], output: "{public}/gateway.pub"}
  listens:
    - {name: ccvpn, port: 9695, transport: "{transport}", from: "{inside}", given: [tunnels_to, partners],
       help: Whoever reaches it may use the tunnels}
    - {name: ccvpn, port: 9696, transport: "{transport}", given: [serves, admits], help: Other gateways' tunnels}
  config:
    gateway.toml:
      text: |
        {% macro terms(conditions) %}
        {{ "{" }} issuer = {{ (peers ~ "/" ~ issuer ~ "/issuer.json") | quoted }}, require = {{ conditions | quoted }}
        {%- if options_of(issuer).revocable %}, revocations = {{ (files ~ "/revocations.json") | quoted }}{% endif %} }
        {%- endmacro %}
        version = 1
        protocol = "{{ protocol }}"
        private_key = "{{ state }}/gateway.key"
        workers = {{ workers }}
        {% if padding == "fixed" %}
        padding = { interest = {{ interest_size }}, content = {{ content_size }} }
        {% endif %}
        {% if tunnels_to or partners %}

        [inside]
        {% if socket %}
        listen = [{{ ("unix://" ~ run ~ "/" ~ socket) | quoted }}]
        {% else %}
        listen = ["{{ transport }}://{{ address() }}:9695"]
        from = {{ sources(inside) | quoted }}
        {% endif %}
        {% endif %}
        {% for far in tunnels_to + partners %}

        [[tunnel]]
        prefixes = {{ (private if far in tunnels_to else ["/private/" ~ far]) | quoted }}
        gateway = "/gateway/{{ far }}"
        via = "{{ transport }}://{{ reach(next_hop(protocol ~ ":/gateway/" ~ far, inside), "ccvpn") }}"
        public_key = "{{ public(far, "gateway.pub") }}"
        mode = "{{ mode }}"
        rekey_seconds = {{ rekey | float }}
        {% if not cover %}
        cover = false
        {% endif %}
        {% if keepalive %}
        keepalive_seconds = {{ keepalive | float }}
        {% endif %}
        {% if mode == "credential" %}
        wallet = "{{ state }}/wallet"
        show = {{ terms(shows) }}
        {% endif %}
        {% endfor %}
        {% if serves or admits %}

        [serve]
        name = "/gateway/{{ node }}"
        listen = ["{{ transport }}://{{ address() }}:9696"]
        allow = [{% for near in serves %}"{{ public(near, "gateway.pub") }}", {% endfor %}]
        {% if admits %}
        admit = {{ terms(admits) }}
        {% endif %}

        [serve.routes]
        {% for route in routes if route.prefix.startswith(protocol ~ ":") and route.via in inside %}
        {% if loop.changed(route.prefix) %}
        {{ route.prefix | quoted }} = "{{ transport }}://{{ reach(route.via, "ccvpn") }}"
        {% endif %}
        {% endfor %}
        {% endif %}
  configure:
    gateway: {command: [secbed-ccvpn, check, "{config}/gateway.toml"]}
  programs:
    gateway: {command: [secbed-ccvpn, run, "{config}/gateway.toml"], reloads: true}
  notes:
    - say: The gateways' clocks must agree within 30 s.
    - given: [issuer]
      say: If the key of {issuer} can revoke, keep a current `revocations.json` in the folder of files. Its command `revocations` prints one.
