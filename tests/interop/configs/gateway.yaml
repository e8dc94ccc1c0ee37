# For a fleet: mutual TLS, tenants, scrubbing, a backend and an archive.
extensions:
  basicauth/fleet:
    htpasswd:
      inline: |
        agent:${env:AGENT_PASSWORD:-secret}
  bearertokenauth/backend:
    filename: number.txt
receivers:
  otlp:
    protocols:
      grpc: &server
        endpoint: 0.0.0.0:4317
        include_metadata: true
        auth: {authenticator: basicauth/fleet}
        tls: {cert_file: server.crt, key_file: server.key, client_ca_file: ca.crt}
      http:
        <<: *server
        endpoint: 0.0.0.0:4318
processors:
  filter/tests:
    error_mode: ignore
    profile_conditions:
      - resource.attributes["deployment.environment.name"] == "test"
  transform:
    profile_statements:
      - delete_matching_keys(resource.attributes, "^process\\.command")
  resource/tenant:
    attributes:
      - {action: upsert, key: tenant, from_context: metadata.x-tenant}
connectors:
  forward:
exporters:
  otlp_grpc:
    endpoint: profiles.example.com:443
    auth: {authenticator: bearertokenauth/backend}
    retry_on_failure: {max_elapsed_time: 10m}
    sending_queue:
      batch:
        flush_timeout: 5s
        partition: {metadata_keys: [x-tenant]}
  file/archive:
    path: archive/*/profiles.otlp
    format: proto
    compression: zstd
    group_by: {enabled: true, resource_attribute: tenant}
service:
  extensions: [basicauth/fleet, bearertokenauth/backend]
  telemetry:
    metrics:
      readers:
        - pull:
            exporter:
              prometheus: {host: 0.0.0.0, port: 8888}
  pipelines:
    profiles/in:
      receivers: [otlp]
      processors: [filter/tests, transform, resource/tenant]
      exporters: [forward]
    profiles/backend: {receivers: [forward], exporters: [otlp_grpc]}
    profiles/archive: {receivers: [forward], exporters: [file/archive]}
