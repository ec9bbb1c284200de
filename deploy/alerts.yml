# Prometheus rules. Every replica reports the same streams, hence the `max by`.
groups:
  - name: mixmeter-streams
    rules:
      # An example: put in your own stream, class and threshold. The anytime interval may be looked at
      # on every scrape; the ordinary one would sooner or later cross the threshold by chance.
      - alert: ShareAboveThreshold
        expr: >
          max by (stream, class)
          (mixmeter_proportion_anytime_interval{stream="line-4", class="faulty", bound="lower"}) > 0.05
        annotations:
          summary: "At least {{ $value | humanizePercentage }} of {{ $labels.stream }} is {{ $labels.class }}"

      - alert: SharesChanged
        expr: max by (stream) (mixmeter_stream_warning{code="drift"}) == 1
        annotations:
          summary: "The shares in {{ $labels.stream }} have changed; its estimate says when and how"

      - alert: ModelDoesNotFit
        expr: max by (stream) (mixmeter_stream_warning{code="misfit"}) == 1
        for: 10m
        annotations:
          summary: "The observations in {{ $labels.stream }} do not look like its model"

  - name: mixmeter-service
    rules:
      - alert: StoreDown
        expr: mixmeter_store_up == 0
        for: 1m
        annotations:
          summary: "{{ $labels.instance }} cannot write to its store"

      - alert: StreamUnreadable
        expr: min by (stream) (mixmeter_stream_readable) == 0
        annotations:
          summary: "The stored data of {{ $labels.stream }} cannot be used"

      - alert: RequestsFailing
        expr: >
          sum(rate(mixmeter_requests_total{status=~"429|5.."}[5m]))
          / sum(rate(mixmeter_requests_total[5m])) > 0.01
        for: 5m
        annotations:
          summary: "{{ $value | humanizePercentage }} of requests are failing or being turned away"

      - alert: StreamsLeftOut
        expr: mixmeter_streams_truncated == 1
        for: 15m
        annotations:
          summary: "Some streams are missing from /metrics, so no alert can fire for them"
