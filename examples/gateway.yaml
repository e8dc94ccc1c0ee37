# For a fleet: sends what the sidecars bring to a backend as it came, and keeps a report of CPU time by function.
receivers:
  otlp:
    protocols:
      grpc:
        endpoint: ${env:LISTEN_HOST:-0.0.0.0}:${env:OTLP_GRPC_PORT:-4317}
      http:
        endpoint: ${env:LISTEN_HOST:-0.0.0.0}:${env:OTLP_HTTP_PORT:-4318}

processors:
  memory_limiter:
    limit_percentage: 75
    spike_limit_percentage: 15
  # A report grows with each new resource and stack, so it gets few of both.
  resource/report:
    attributes:
      - {action: keep, keys: [service.name]}
  attributes/report:
    actions:
      - {action: keep, keys: []}
  fold/report:
    granularity: function
    recursion: fold
    max_depth: 64
    min_share: 0.001

exporters:
  otlp_http:
    endpoint: ${env:BACKEND_URL:-http://localhost:4040}
    headers:
      X-Scope-OrgID: ${env:TENANT:-anonymous}
    sending_queue:
      queue_size: 5000
    retry_on_failure:
      max_elapsed_time: 15m
  file/report:
    path: ${env:REPORT_PATH:-cpu.collapsed}
    format: collapsed
    metric: cpu_time
    flush_interval: 30s

service:
  pipelines:
    profiles:
      receivers: [otlp]
      processors: [memory_limiter]
      exporters: [otlp_http]
    profiles/report:
      receivers: [otlp]
      processors: [resource/report, attributes/report, fold/report]
      exporters: [file/report]
