# Every image of secbed. Under plain Compose, Docker's classic builder runs each stage before its target,
# so the slow and the optional come last. On some storage drivers a step takes longer the more files its
# image has, so small steps come early.
ARG DEBIAN=debian:bookworm-slim
ARG RUST=rust:1.95-slim-bookworm

FROM ${DEBIAN} AS base
COPY images/apt-install /usr/local/bin/
RUN chmod +x /usr/local/bin/apt-install && apt-install babeld iproute2 nftables libsodium23 libsqlite3-0 libssl3


FROM base AS prometheus
RUN apt-install prometheus && install -d -o nobody /prometheus && mkdir /etc/prometheus/watch
COPY --chown=nobody:nogroup configs/prometheus/prometheus.yml /etc/prometheus/
USER nobody
ENTRYPOINT ["prometheus", "--config.file=/etc/prometheus/prometheus.yml", "--storage.tsdb.path=/prometheus", \
            "--log.level=error"]


FROM base AS python
COPY images/certificates/ /usr/local/share/ca-certificates/
ENV PIP_CERT=/etc/ssl/certs/ca-certificates.crt PIP_NO_CACHE_DIR=1
RUN apt-install ca-certificates python3 python3-venv && python3 -m venv /opt/venv


FROM python AS libraries
ENV PYTHONPATH=/opt/secbed/scripts
COPY requirements.lock /opt/secbed/
RUN /opt/venv/bin/pip install -r /opt/secbed/requirements.lock

FROM libraries AS conductor
ENTRYPOINT ["/opt/venv/bin/python", "-m", "secbed.entrypoints.conductor"]
COPY configs /opt/secbed/configs
COPY scripts/secbed /opt/secbed/scripts/secbed


FROM base AS sources
COPY configs/nfd /src/configs/nfd
COPY images/cargo-build /src/images/
COPY images/tools /src/images/tools
COPY daemons /src/daemons
# These checksums go wherever the daemons go, so that `secbed` can reuse daemons that Compose has compiled.
RUN cd /src && find configs daemons images -type f -exec sha256sum {} + | sort > .sources

# The workspace with empty sources. It changes only with the manifests, so `build` keeps its dependencies.
# `find` would put a file's name in place of empty braces, hence the space between them.
FROM sources AS skeleton
RUN cd /src/daemons \
    && find . -type f \( -name main.rs -o -name build.rs -o -path '*/bin/*.rs' -o -path '*/benches/*.rs' \) \
            -exec sh -c 'echo "fn main() { }" > "$0"' {} \; \
       -o -name lib.rs -exec truncate -s 0 {} \; \
       -o -type f ! -name 'Cargo.*' ! -name config.toml -delete \
    && find . -type d -empty -delete


FROM ${RUST} AS build
WORKDIR /src/daemons
COPY images/certificates/ /usr/local/share/ca-certificates/
COPY images/apt-install images/build-packages.txt images/cargo-build /usr/local/bin/
RUN sh /usr/local/bin/apt-install ca-certificates $(cat /usr/local/bin/build-packages.txt) && update-ca-certificates
COPY --from=skeleton /src/daemons /src/daemons
RUN bash /usr/local/bin/cargo-build libraries
COPY --from=sources /src /src
RUN find . -path ./target -prune -o -name '*.rs' -exec touch {} + && bash /usr/local/bin/cargo-build daemons \
    && mkdir /out && cp ../.sources /out \
    && install $(find target/release -maxdepth 1 -type f -executable) ../images/tools/* /out


# Each role's image installs its packages first and takes the programs last, so a rebuild needs no network.
# Every image has all the programs, so a role that needs no further package can use `daemons`.
FROM base AS daemons
COPY --from=build /out /usr/local/bin/

FROM daemons AS probe
FROM daemons AS abc
FROM daemons AS dtn
FROM daemons AS ccvpn

FROM python AS node
ENV PATH=/opt/venv/bin:$PATH
COPY --from=build /out /usr/local/bin/

# A strategy may be written in Python.
FROM node AS ndn

FROM python AS iperf
RUN apt-install iperf3 iputils-ping
COPY --from=build /out /usr/local/bin/

FROM python AS torrent
RUN apt-install opentracker python3-libtorrent transmission-daemon
COPY --from=build /out /usr/local/bin/

FROM python AS ccvpn-ip
RUN apt-install openssl openvpn wireguard-go wireguard-tools && install -d -o nobody /run/wireguard
COPY --from=build /out /usr/local/bin/

# What `secbed deploy` runs on real hosts. It has no lab program.
FROM python AS deploy
RUN apt-install openssl opentracker
COPY --from=build /out/secbed-abc /out/secbed-ccvpn /out/secbed-dtn /out/secbed-dv /out/secbed-forwarder \
    /out/secbed-moderation /out/secbed-torrent /usr/local/bin/

# A Kubernetes pod, which holds nodes of any role.
FROM libraries AS block
RUN apt-install iperf3 iputils-ping openssl opentracker openvpn python3-libtorrent transmission-daemon wireguard-go wireguard-tools
COPY --from=build /out /usr/local/bin/
COPY configs /opt/secbed/configs
COPY scripts/secbed /opt/secbed/scripts/secbed

# What a user's image gains: programs that bring their own loader and libraries.
FROM base AS layer
RUN apt-install patchelf
COPY --from=build /out /.secbed/bin/
RUN mkdir /.secbed/lib && cd /.secbed/bin && cp $(which babeld ip tc nft setpriv) . \
    && programs=$(for file in *; do ldd $file > /dev/null 2>&1 && echo $file; done; true) \
    && ldd $programs | grep -o '/[^ ]*' | sort -u | xargs cp -L -t ../lib \
    && patchelf --force-rpath --set-rpath /.secbed/lib $programs \
    && patchelf --set-interpreter /.secbed/lib/ld-* $programs

# The `secbed` command, for a host with Docker and no Python.
FROM conductor AS cli
# Debian 12's client speaks API 1.41 at most, and Docker 29.0 to 29.2 want 1.44. Debian 13's speaks both, and needs no
# newer library. The pin keeps every other package at Debian 12.
RUN mirror=$(grep -rh '^[^#]' /etc/apt/sources.list* | grep -oE 'https?://[^ ]+' | grep -v security | head -n 1) \
    && echo "deb $mirror trixie main" > /etc/apt/sources.list.d/trixie.list \
    && printf 'Package: %s\nPin: release n=trixie\nPin-Priority: %s\n\n' 'docker-cli docker-compose' 990 '*' -1 \
        > /etc/apt/preferences.d/trixie \
    && apt-install docker-cli docker-compose
COPY daemons /opt/secbed/daemons
COPY dashboards /opt/secbed/dashboards
COPY images /opt/secbed/images
COPY scenarios /opt/secbed/scenarios
ENV HOME=/tmp
ENTRYPOINT ["/opt/venv/bin/python", "-m", "secbed"]

FROM ${RUST} AS dtn7-build
COPY images/certificates/ /usr/local/share/ca-certificates/
COPY images/apt-install /usr/local/bin/
RUN sh /usr/local/bin/apt-install ca-certificates gcc libc6-dev && update-ca-certificates \
    && cargo install dtn7 --version 0.21.0 --locked --bin dtnd --jobs 1 --root /out

FROM python AS dtn7
COPY --from=dtn7-build /out/bin/dtnd /usr/local/bin/
COPY --from=build /out /usr/local/bin/

FROM ghcr.io/named-data/nfd:24.07 AS ndn-nfd
USER root
COPY images/apt-install /usr/local/bin/
RUN sh /usr/local/bin/apt-install babeld iproute2 nftables libsqlite3-0 libssl3
COPY --from=build /out /usr/local/bin/
