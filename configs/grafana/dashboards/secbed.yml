apiVersion: 1
providers:
  - name: secbed
    type: file
    options:
      path: /etc/grafana/dashboards
