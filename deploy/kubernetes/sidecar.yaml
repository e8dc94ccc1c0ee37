# A service with profcol beside it, which marks its profiles with the pod, makes them smaller, and sends them to the
# gateways. Set both images, or copy the sidecar and its volume into a workload of your own.
apiVersion: v1
kind: ConfigMap
metadata:
  name: profcol-sidecar
data:
  config.yaml: |
    receivers:
      otlp:
        protocols:
          grpc: {endpoint: "localhost:4317"}
          http: {endpoint: "localhost:4318"}

    processors:
      memory_limiter:
        limit_mib: 128
      resource_detection:
        detectors: [env] # reads OTEL_RESOURCE_ATTRIBUTES
      fold:
        granularity: function

    exporters:
      otlp_grpc:
        endpoint: ${env:GATEWAY_ENDPOINT}
        tls: {insecure: true}

    extensions:
      health_check:
        endpoint: "[${env:POD_IP}]:13133"

    service:
      extensions: [health_check]
      pipelines:
        profiles:
          receivers: [otlp]
          processors: [memory_limiter, resource_detection, fold]
          exporters: [otlp_grpc]
      telemetry:
        metrics:
          readers:
            - pull: {exporter: {prometheus: {host: "${env:POD_IP}", port: 8888}}}
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: my-service
spec:
  selector:
    matchLabels: {app.kubernetes.io/name: my-service}
  template:
    metadata:
      labels: {app.kubernetes.io/name: my-service}
    spec:
      terminationGracePeriodSeconds: 55 # the service's 30 seconds, and then service.drain_timeout
      containers:
        - name: my-service
          image: my-service:1.0.0
          env:
            - {name: OTEL_EXPORTER_OTLP_ENDPOINT, value: "http://localhost:4318"}
      initContainers:
        - name: profcol
          restartPolicy: Always # a sidecar: it starts before the service, and stops after it
          image: profcol:0.1.0
          args: [--config, /etc/profcol/config.yaml]
          env:
            - {name: GATEWAY_ENDPOINT, value: "profcol-gateway:4317"}
            - {name: POD_IP, valueFrom: {fieldRef: {fieldPath: status.podIP}}}
            - {name: POD_NAME, valueFrom: {fieldRef: {fieldPath: metadata.name}}}
            - {name: POD_UID, valueFrom: {fieldRef: {fieldPath: metadata.uid}}}
            - {name: POD_NAMESPACE, valueFrom: {fieldRef: {fieldPath: metadata.namespace}}}
            - {name: NODE_NAME, valueFrom: {fieldRef: {fieldPath: spec.nodeName}}}
            - name: OTEL_RESOURCE_ATTRIBUTES
              value: k8s.pod.name=$(POD_NAME),k8s.pod.uid=$(POD_UID),k8s.namespace.name=$(POD_NAMESPACE),k8s.node.name=$(NODE_NAME)
          ports:
            - {name: profcol-metrics, containerPort: 8888}
            - {name: profcol-health, containerPort: 13133}
          # No readiness probe: trouble with profiles is no reason to take the service's traffic away.
          startupProbe:
            httpGet: {path: /, port: 13133}
            periodSeconds: 1
            failureThreshold: 30
          livenessProbe:
            httpGet: {path: /, port: 13133}
            periodSeconds: 10
            failureThreshold: 4 # outlasts the draining of a reload
          resources:
            requests: {cpu: 10m, memory: 64Mi}
            limits: {cpu: "1", memory: 192Mi} # the budget of 128 MiB, and what it does not count
          securityContext:
            runAsNonRoot: true
            readOnlyRootFilesystem: true
            allowPrivilegeEscalation: false
            capabilities: {drop: [ALL]}
            seccompProfile: {type: RuntimeDefault}
          volumeMounts:
            - {name: profcol-config, mountPath: /etc/profcol, readOnly: true}
      volumes:
        - {name: profcol-config, configMap: {name: profcol-sidecar}}
