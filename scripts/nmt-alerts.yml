# Prometheus alert rules for the metrics of nmt; docs/services.md explains them.
groups:
  - name: nmt
    rules:
      # A leak lifts the heap's floor hour after hour. Floors, not values, are compared, so that a
      # sawtooth or a burst does not count; three steps, so that a cache that fills once does not.
      - alert: NmtSustainedHeapGrowth
        expr: |
          min_over_time(nmt_live_bytes[1h]) - min_over_time(nmt_live_bytes[1h] offset 1h) > 1024 * 1024
          and
          min_over_time(nmt_live_bytes[1h] offset 1h) - min_over_time(nmt_live_bytes[1h] offset 2h) > 1024 * 1024
          and
          min_over_time(nmt_live_bytes[1h] offset 2h) - min_over_time(nmt_live_bytes[1h] offset 3h) > 1024 * 1024
          and
          nmt_running > 0
        for: 30m
        labels:
          severity: warning
        annotations:
          summary: >-
            The heap of {{ $labels.program }} ({{ $labels.pid }} on {{ $labels.instance }})
            grows by {{ $value | humanize1024 }}B an hour
          description: >-
            Its lowest point has risen in each of three hours.
            deriv(nmt_site_live_bytes{pid="{{ $labels.pid }}"}[1h]) shows where.
