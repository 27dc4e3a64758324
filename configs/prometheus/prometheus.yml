# The conductor writes the files in watch/ at the start of each run.
global:
  scrape_interval: 1s
scrape_configs:
  - job_name: nodes
    authorization:
      credentials_file: watch/token
    file_sd_configs:
      - files: [watch/targets.json]
        refresh_interval: 1s
