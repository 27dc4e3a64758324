secbed: 1
title: BitTorrent with network coding
scenario: torrent-pollution
panels:
  - {title: Progress, unit: ratio, query: torrent_progress}
  - {title: Upload, unit: bit/s, query: '8 * rate(torrent_bytes_total{direction="up"}[$__rate_interval])'}
  - {title: Chunks and blocks received, unit: 1/s, query: "sum by (outcome) (rate(torrent_arrivals_total[$__rate_interval]))", legend: "{{outcome}}"}
  - {title: Offers, unit: 1/s, query: "sum by (answer) (rate(torrent_offers_total[$__rate_interval]))", legend: "{{answer}}"}
  - {title: Neighbours, unit: count, query: torrent_peers}
  - {title: Banned peers, unit: count, query: torrent_banned_peers}
  - {title: Generations that decoded to garbage, unit: count, query: sum(torrent_ruined_generations), legend: all peers}
  - {title: Share of time spent verifying, unit: ratio, query: "rate(torrent_verify_seconds_sum[$__rate_interval])"}
