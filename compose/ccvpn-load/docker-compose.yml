# Compiled from a scenario by `secbed compose`. Edit the scenario, not this file.
services:
  conductor:
    image: secbed-conductor
    command: [/scenario/ccvpn-load.yml]
    volumes:
    - token:/var/lib/secbed/token
    - watch:/etc/prometheus/watch
    - {type: bind, source: ../../scenarios/ccvpn-load.yml, target: /scenario/ccvpn-load.yml, read_only: true}
    dns: 127.0.0.1
    environment: {SECBED_GRAFANA: '${SECBED_GRAFANA_PORT:-3000}', SECBED_WHERE: 'Console http://127.0.0.1:${SECBED_PAGE_PORT:-8080}/, Grafana http://127.0.0.1:${SECBED_GRAFANA_PORT:-3000}/, Prometheus http://127.0.0.1:${SECBED_PROMETHEUS_PORT:-9090}/'}
    networks: [control]
    cap_drop: [ALL]
    ports: ['127.0.0.1:${SECBED_PAGE_PORT:-8080}:8080', '${SECBED_AUDIENCE:-127.0.0.1:0}:8081', '127.0.0.1:${SECBED_PROMETHEUS_PORT:-9090}:9090']
    labels: {secbed.scenario: ccvpn-load}
    logging:
      driver: json-file
      options: {max-size: 10m}
    restart: unless-stopped
    cap_add: [DAC_OVERRIDE]
    pull_policy: never
    build: {context: ../.., dockerfile: images/Dockerfile, target: conductor, network: '${SECBED_BUILD_NETWORK:-default}'}
  prometheus:
    image: secbed-prometheus
    command: [--web.cors.origin=none, --storage.tsdb.retention.time=21600s, --storage.tsdb.retention.size=512MB, --storage.tsdb.min-block-duration=600s, --storage.tsdb.max-block-duration=600s, 
        --storage.tsdb.wal-segment-size=10MB]
    volumes: [watch:/etc/prometheus/watch:ro]
    networks: [control]
    cap_drop: [ALL]
    labels: {secbed.scenario: ccvpn-load}
    logging:
      driver: json-file
      options: {max-size: 10m}
    restart: unless-stopped
    pull_policy: never
    build: {context: ../.., dockerfile: images/Dockerfile, target: prometheus, network: '${SECBED_BUILD_NETWORK:-default}'}
  grafana:
    image: grafana/grafana:12.3.3
    environment: {GF_AUTH_ANONYMOUS_ENABLED: 'true', GF_AUTH_ANONYMOUS_ORG_ROLE: Viewer, GF_AUTH_DISABLE_LOGIN_FORM: 'true', GF_AUTH_BASIC_ENABLED: 'false', GF_SERVER_DOMAIN: 127.0.0.1, 
        GF_SERVER_ENFORCE_DOMAIN: 'true', GF_SERVER_ROOT_URL: 'http://127.0.0.1:${SECBED_GRAFANA_PORT:-3000}/', GF_DASHBOARDS_DEFAULT_HOME_DASHBOARD_PATH: /etc/grafana/dashboards/overview.json, 
        GF_DASHBOARDS_MIN_REFRESH_INTERVAL: 1s, GF_PLUGINS_PREINSTALL_DISABLED: 'true', GF_ANALYTICS_REPORTING_ENABLED: 'false', GF_ANALYTICS_CHECK_FOR_UPDATES: 'false', 
        GF_ANALYTICS_CHECK_FOR_PLUGIN_UPDATES: 'false', GF_NEWS_NEWS_FEED_ENABLED: 'false', GF_USERS_DEFAULT_THEME: light, GF_LOG_LEVEL: warn}
    networks: [control]
    cap_drop: [ALL]
    ports: ['127.0.0.1:${SECBED_GRAFANA_PORT:-3000}:3000']
    labels: {secbed.scenario: ccvpn-load}
    logging:
      driver: json-file
      options: {max-size: 10m}
    restart: unless-stopped
    volumes:
    - {type: bind, source: ../../configs/grafana, target: /etc/grafana/provisioning, read_only: true}
    - {type: bind, source: ../../dashboards, target: /etc/grafana/dashboards, read_only: true}
  consumers:
    image: secbed-ccvpn
    hostname: consumers
    entrypoint: [secbed-node, --listen=0.0.0.0:7000, --token-file=/var/lib/secbed/token/token]
    networks: [lab, control]
    cap_add: [NET_ADMIN]
    devices: [/dev/net/tun]
    volumes: [token:/var/lib/secbed/token:ro]
    sysctls: {net.ipv4.ip_forward: '1', net.ipv4.ip_early_demux: '0', net.ipv4.conf.all.accept_local: '1', net.ipv4.conf.all.rp_filter: '0', net.ipv4.conf.default.rp_filter: '0'}
    labels: {secbed.scenario: ccvpn-load}
    logging:
      driver: json-file
      options: {max-size: 10m}
    restart: unless-stopped
    pull_policy: never
    build: {context: ../.., dockerfile: images/Dockerfile, target: ccvpn, network: '${SECBED_BUILD_NETWORK:-default}'}
  near:
    image: secbed-ccvpn
    hostname: near
    entrypoint: [secbed-node, --listen=0.0.0.0:7000, --token-file=/var/lib/secbed/token/token]
    networks: [lab, control]
    cap_add: [NET_ADMIN]
    devices: [/dev/net/tun]
    volumes: [token:/var/lib/secbed/token:ro]
    sysctls: {net.ipv4.ip_forward: '1', net.ipv4.ip_early_demux: '0', net.ipv4.conf.all.accept_local: '1', net.ipv4.conf.all.rp_filter: '0', net.ipv4.conf.default.rp_filter: '0'}
    labels: {secbed.scenario: ccvpn-load}
    logging:
      driver: json-file
      options: {max-size: 10m}
    restart: unless-stopped
    pull_policy: never
    depends_on: [consumers]
  far:
    image: secbed-ccvpn
    hostname: far
    entrypoint: [secbed-node, --listen=0.0.0.0:7000, --token-file=/var/lib/secbed/token/token]
    networks: [lab, control]
    cap_add: [NET_ADMIN]
    devices: [/dev/net/tun]
    volumes: [token:/var/lib/secbed/token:ro]
    sysctls: {net.ipv4.ip_forward: '1', net.ipv4.ip_early_demux: '0', net.ipv4.conf.all.accept_local: '1', net.ipv4.conf.all.rp_filter: '0', net.ipv4.conf.default.rp_filter: '0'}
    labels: {secbed.scenario: ccvpn-load}
    logging:
      driver: json-file
      options: {max-size: 10m}
    restart: unless-stopped
    pull_policy: never
    depends_on: [consumers]
  producer-1:
    image: secbed-ccvpn
    hostname: producer-1
    entrypoint: [secbed-node, --listen=0.0.0.0:7000, --token-file=/var/lib/secbed/token/token]
    networks: [lab, control]
    cap_add: [NET_ADMIN]
    devices: [/dev/net/tun]
    volumes: [token:/var/lib/secbed/token:ro, sweep-producer-1:/run/secbed/sweep]
    sysctls: {net.ipv4.ip_forward: '1', net.ipv4.ip_early_demux: '0', net.ipv4.conf.all.accept_local: '1', net.ipv4.conf.all.rp_filter: '0', net.ipv4.conf.default.rp_filter: '0'}
    labels: {secbed.scenario: ccvpn-load}
    logging:
      driver: json-file
      options: {max-size: 10m}
    restart: unless-stopped
    pull_policy: never
    depends_on: [consumers]
networks:
  lab:
    internal: true
    driver_opts: {com.docker.network.driver.mtu: '1500'}
    labels: {secbed.scenario: ccvpn-load}
  control:
    labels: {secbed.scenario: ccvpn-load}
volumes:
  token:
    labels: {secbed.scenario: ccvpn-load}
  watch:
    labels: {secbed.scenario: ccvpn-load}
  sweep-producer-1:
    labels: {secbed.scenario: ccvpn-load}
