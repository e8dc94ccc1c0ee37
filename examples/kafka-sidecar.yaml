# Beside one service: takes what its SDK pushes, scrapes it if it is in Go, and writes a record to Kafka for each profile.
receivers:
  otlp:
    protocols:
      grpc:
        endpoint: localhost:${env:OTLP_GRPC_PORT:-4317}
      http:
        endpoint: localhost:${env:OTLP_HTTP_PORT:-4318}
  pyroscope:
    endpoint: localhost:${env:PYROSCOPE_PORT:-4040}
  pprof:
    targets:
      - endpoint: ${env:PPROF_URL:-http://localhost:6060}
        resource_attributes:
          service.name: ${env:SERVICE_NAME:-my-service}

processors:
  memory_limiter:
    limit_mib: 128
  resource_detection: # every sidecar scrapes localhost, so host.name tells them apart; in a pod, it is the pod's name
    detectors: [system]
    system: {hostname_sources: [os]}
  cumulativetodelta: # early, while stacks and attributes are still whole
  attributes:
    actions:
      - {action: delete, key: user_id}
      - {action: delete, pattern: '^(thread|cpu)\.'}
  fold:
    granularity: function
    timestamps: drop

exporters:
  kafka:
    brokers: ${env:KAFKA_BROKERS:-kafka:9092}
    producer:
      compression: zstd

service:
  workers: 1
  pipelines:
    profiles:
      receivers: [otlp, pyroscope]
      processors: [memory_limiter, attributes, fold]
      exporters: [kafka]
    profiles/scraped:
      receivers: [pprof]
      processors: [resource_detection, cumulativetodelta, attributes, fold]
      exporters: [kafka]
