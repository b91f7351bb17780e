# For `promtool test rules`; test_serve.py runs it. A sample is taken every two minutes.
rule_files:
  - ../../scripts/nmt-alerts.yml
evaluation_interval: 2m

tests:
  - interval: 2m
    input_series:
      - series: nmt_live_bytes{program="leak",pid="1",instance="web1"}
        values: 0+1048576x180
      - series: nmt_live_bytes{program="flat",pid="2",instance="web1"}
        values: 900000000x180
      - series: nmt_live_bytes{program="cache",pid="3",instance="web1"}
        values: 0+10000000x45 450000000x135
      - series: nmt_live_bytes{program="sawtooth",pid="4",instance="web1"}
        values: 0+9000000x44 0+9000000x44 0+9000000x44 0+9000000x45
      - series: nmt_live_bytes{program="trickle",pid="5",instance="web1"}
        values: 0+1000x180
      - series: nmt_running{program="leak",pid="1",instance="web1"}
        values: 1x160 0x20
      - series: nmt_running{program="flat",pid="2",instance="web1"}
        values: 1x180
      - series: nmt_running{program="cache",pid="3",instance="web1"}
        values: 1x180
      - series: nmt_running{program="sawtooth",pid="4",instance="web1"}
        values: 1x180
      - series: nmt_running{program="trickle",pid="5",instance="web1"}
        values: 1x180
    alert_rule_test:
      - {eval_time: 2h, alertname: NmtSustainedHeapGrowth, exp_alerts: []}
      - eval_time: 4h
        alertname: NmtSustainedHeapGrowth
        exp_alerts: &leak
          - exp_labels: {program: leak, pid: "1", instance: web1, severity: warning}
            exp_annotations:
              summary: The heap of leak (1 on web1) grows by 30MiB an hour
              description: >-
                Its lowest point has risen in each of three hours.
                deriv(nmt_site_live_bytes{pid="1"}[1h]) shows where.
      - {eval_time: 5h, alertname: NmtSustainedHeapGrowth, exp_alerts: *leak}
      # The process has ended.
      - {eval_time: 6h, alertname: NmtSustainedHeapGrowth, exp_alerts: []}
