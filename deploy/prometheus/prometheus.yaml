# Scrapes a control plane and its gateways. The rules need only that each job's name contains "headgate".
global:
  scrape_interval: 15s
  evaluation_interval: 15s

rule_files: [alerts.yaml]

scrape_configs:
  - job_name: headgate-control-plane
    static_configs:
      - targets: ["127.0.0.1:9640"] # serve --admin-bind
  - job_name: headgate-external # a job for each group
    static_configs:
      - targets: ["127.0.0.1:9644"] # each gateway's admin.bind
