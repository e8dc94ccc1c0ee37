# Takes OTLP profiles on this machine, and shows them at http://localhost:4319/.
# `profcol reference` lists every key. After a change: systemctl reload profcol
receivers:
  otlp:
    protocols:
      grpc:
        endpoint: ${env:LISTEN_HOST:-localhost}:4317
      http:
        endpoint: ${env:LISTEN_HOST:-localhost}:4318

exporters:
  web:
    endpoint: ${env:LISTEN_HOST:-localhost}:4319
  # To send the profiles on, name this in the pipeline too:
  # otlp_grpc:
  #   endpoint: backend:4317

extensions:
  health_check:
    endpoint: ${env:LISTEN_HOST:-localhost}:13133

service:
  extensions: [health_check]
  pipelines:
    profiles:
      receivers: [otlp]
      exporters: [web]
