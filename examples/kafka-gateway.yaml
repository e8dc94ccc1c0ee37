# One of a consumer group: adds up what the sidecars of its services write, and sends the sums to a backend.
receivers:
  kafka:
    brokers: ${env:KAFKA_BROKERS:-kafka:9092}
    group_id: profcol-gateways
    initial_offset: earliest

processors:
  memory_limiter:
    limit_percentage: 75
    spike_limit_percentage: 15
  aggregate:
    interval: ${env:INTERVAL:-30s}

exporters:
  otlp_http:
    endpoint: ${env:BACKEND_URL:-http://backend:4318}
    retry_on_failure:
      max_elapsed_time: 0 # Kafka keeps the rest meanwhile

service:
  pipelines:
    profiles:
      receivers: [kafka]
      processors: [memory_limiter, aggregate]
      exporters: [otlp_http]
