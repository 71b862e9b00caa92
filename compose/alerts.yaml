# Prometheus alert rules. They expect a scrape job named adloom.
groups:
  - name: adloom
    rules:
      - alert: AdloomDown
        expr: up{job="adloom"} == 0
        for: 2m
        labels: {severity: page}
        annotations: {summary: "{{ $labels.instance }} does not answer, or is still waiting for its servers."}
      - alert: AdloomNotReady
        expr: adloom_ready == 0
        for: 2m
        labels: {severity: page}
        annotations: {summary: "{{ $labels.role }} on {{ $labels.instance }} cannot do its job. /readyz says why."}
      - alert: AdloomSpooling
        expr: adloom_spool_bytes > 0
        for: 2m
        labels: {severity: page}
        annotations: {summary: "Kafka is not taking events from {{ $labels.instance }}. Keep that node's disk."}
      - alert: AdloomSpoolNearlyFull
        expr: adloom_spool_bytes / adloom_spool_limit_bytes > 0.7
        labels: {severity: page}
        annotations: {summary: "{{ $labels.instance }} will soon refuse events."}
      - alert: AdloomShedding
        expr: rate(adloom_shed_requests_total[5m]) > 0
        for: 2m
        labels: {severity: page}
        annotations: {summary: "{{ $labels.instance }} is overloaded. Add nodes."}
      - alert: AdloomErrors
        expr: sum(rate(adloom_request_seconds_count{listener="public", status="5xx"}[5m])) / sum(rate(adloom_request_seconds_count{listener="public"}[5m])) > 0.01
        for: 5m
        labels: {severity: page}
        annotations: {summary: "More than 1% of public requests fail."}
      - alert: AdloomSlowAds
        expr: histogram_quantile(0.99, sum by (le) (rate(adloom_request_seconds_bucket{route=~"/v1/ads?"}[5m]))) > 0.05
        for: 10m
        labels: {severity: ticket}
        annotations: {summary: "One ad request in 100 takes more than 50 ms."}
      - alert: AdloomAdsWithoutProfiles
        expr: sum(rate(adloom_profile_failures_total[5m])) / sum(rate(adloom_slots_total[5m])) > 0.01
        for: 5m
        labels: {severity: page}
        annotations: {summary: "Redis is slow or away, so capped and segment-targeted ads are not being served."}
      - alert: AdloomFallingBehind
        expr: max by (stage) (adloom_lag_offsets) > 100000 and max by (stage) (deriv(adloom_lag_offsets[10m])) > 0
        for: 10m
        labels: {severity: page}
        annotations: {summary: "The stage {{ $labels.stage }} is falling behind. Add processors."}
      - alert: AdloomStale
        expr: histogram_quantile(0.9, sum by (le, stage) (rate(adloom_freshness_seconds_bucket[5m]))) > 60
        for: 10m
        labels: {severity: ticket}
        annotations: {summary: "Events wait more than a minute for the stage {{ $labels.stage }}."}
      - alert: AdloomRestarting
        expr: increase(adloom_restarts_total[5m]) > 10
        for: 10m
        labels: {severity: page}
        annotations: {summary: "The {{ $labels.worker }} on {{ $labels.instance }} keeps failing. Its log says why."}
      - alert: AdloomDroppingDecisions
        expr: rate(adloom_dropped_decisions_total[5m]) > 0
        for: 5m
        labels: {severity: ticket}
        annotations: {summary: "Request counts and fill rates are too low. Billing is not affected."}
      - alert: AdloomInvalidTraffic
        expr: sum(rate(adloom_invalid_events_total{reason!~"crawler|no_consent"}[30m])) / sum(rate(adloom_events_total[30m])) > 0.25
        for: 30m
        labels: {severity: ticket}
        annotations: {summary: "Much of the traffic is set aside. The relation `invalid` has the reasons."}
