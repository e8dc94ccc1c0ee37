# Beside one service: takes its profiles on localhost, removes what must not leave the pod, makes them smaller, and
# sends them to a gateway.
receivers:
  otlp:
    protocols:
      grpc:
        endpoint: localhost:${env:OTLP_GRPC_PORT:-4317}
      http:
        endpoint: localhost:${env:OTLP_HTTP_PORT:-4318}

processors:
  memory_limiter:
    limit_mib: 128
  resource:
    attributes:
      - {action: insert, key: deployment.environment.name, value: "${env:ENVIRONMENT:-production}"}
  attributes:
    actions:
      - {action: delete, key: user_id}
      - {action: hash, pattern: '^session\.'}
  sample_type:
    include: [cpu_time, allocation_bytes]
  fold:
    rename:
      - {pattern: '\$\$Lambda.*\.', replacement: '.lambda.'} # the JVM numbers these anew in each process
    granularity: function

exporters:
  otlp_grpc:
    endpoint: ${env:GATEWAY_ENDPOINT:-profcol-gateway:4317}
    tls:
      insecure: true

service:
  workers: 1
  pipelines:
    profiles:
      receivers: [otlp]
      processors: [memory_limiter, resource, attributes, sample_type, fold]
      exporters: [otlp_grpc]
