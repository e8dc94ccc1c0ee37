# Beside an eBPF profiler on each node.
extensions:
  health_check:
    endpoint: ${env:POD_IP:-0.0.0.0}:13133
receivers:
  otlp:
    protocols:
      grpc:
        endpoint: ${env:POD_IP:-0.0.0.0}:4317
        max_recv_msg_size_mib: 32
processors:
  memory_limiter:
    check_interval: 5s
    limit_percentage: 80
    spike_limit_percentage: 25
  resource:
    attributes:
      - key: k8s.node.name
        value: ${env:NODE_NAME:-unknown}
        action: insert
exporters:
  otlp:
    endpoint: dns:///gateway.observability.svc:4317
    balancer_name: round_robin
    tls:
      insecure: true
    keepalive:
      time: 30s
service:
  extensions: [health_check]
  pipelines:
    profiles:
      receivers: [otlp]
      processors: [memory_limiter, resource]
      exporters: [otlp]
