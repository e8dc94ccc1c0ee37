# All four signals of one service, to a vendor.
receivers:
  otlp:
    protocols:
      grpc:
      http:
processors:
  batch:
  memory_limiter: {check_interval: 1s, limit_mib: 200}
exporters:
  otlphttp:
    endpoint: https://otlp.example.com
    headers:
      api-key: ${env:API_KEY:-none}
    sending_queue:
      sizer: bytes
      queue_size: 5e+07
  debug:
service:
  telemetry:
    logs: {encoding: json}
  pipelines:
    traces: &relay
      receivers: [otlp]
      processors: [memory_limiter, batch]
      exporters: [otlphttp]
    metrics: *relay
    logs: *relay
    profiles:
      <<: *relay
      processors: [memory_limiter]
      exporters: [otlphttp, debug]
