# Gateways that take profiles from the sidecars, and send them to a backend. Set the image and BACKEND_URL.
apiVersion: v1
kind: ConfigMap
metadata:
  name: profcol-gateway
data:
  config.yaml: |
    receivers:
      otlp:
        protocols:
          grpc:
            endpoint: "[${env:POD_IP}]:4317"
            keepalive:
              server_parameters: {max_connection_age: 5m} # sidecars then find the gateways that were added
          http:
            endpoint: "[${env:POD_IP}]:4318"

    processors:
      memory_limiter:
        limit_percentage: 75 # of the container's limit
        spike_limit_percentage: 15

    exporters:
      otlp_http:
        endpoint: ${env:BACKEND_URL}
        sending_queue:
          queue_size: 5000
        retry_on_failure:
          max_elapsed_time: 15m

    extensions:
      health_check:
        endpoint: "[${env:POD_IP}]:13133"

    service:
      extensions: [health_check]
      pipelines:
        profiles:
          receivers: [otlp]
          processors: [memory_limiter]
          exporters: [otlp_http]
      telemetry:
        # For the gateway's own log and metrics. Profiles keep the pod that they came from.
        resource:
          k8s.pod.name: ${env:POD_NAME}
          k8s.namespace.name: ${env:POD_NAMESPACE}
          k8s.node.name: ${env:NODE_NAME}
        metrics:
          readers:
            - pull: {exporter: {prometheus: {host: "${env:POD_IP}", port: 8888}}}
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: profcol-gateway
spec:
  replicas: 2
  selector:
    matchLabels: {app.kubernetes.io/name: profcol-gateway}
  template:
    metadata:
      labels: {app.kubernetes.io/name: profcol-gateway}
    spec:
      automountServiceAccountToken: false
      terminationGracePeriodSeconds: 30 # above service.drain_timeout
      containers:
        - name: profcol
          image: profcol:0.1.0
          args: [--config, /etc/profcol/config.yaml]
          env:
            - {name: BACKEND_URL, value: "http://backend:4318"}
            - {name: POD_IP, valueFrom: {fieldRef: {fieldPath: status.podIP}}}
            - {name: POD_NAME, valueFrom: {fieldRef: {fieldPath: metadata.name}}}
            - {name: POD_NAMESPACE, valueFrom: {fieldRef: {fieldPath: metadata.namespace}}}
            - {name: NODE_NAME, valueFrom: {fieldRef: {fieldPath: spec.nodeName}}}
          ports:
            - {name: otlp-grpc, containerPort: 4317}
            - {name: otlp-http, containerPort: 4318}
            - {name: metrics, containerPort: 8888}
            - {name: health, containerPort: 13133}
          readinessProbe:
            httpGet: {path: /, port: 13133}
            periodSeconds: 2
          livenessProbe:
            httpGet: {path: /, port: 13133}
            periodSeconds: 10
            failureThreshold: 4 # outlasts the draining of a reload
          resources:
            requests: {cpu: 500m, memory: 1Gi}
            limits: {cpu: "2", memory: 1Gi} # the workers and the memory budget follow these
          securityContext:
            runAsNonRoot: true
            readOnlyRootFilesystem: true
            allowPrivilegeEscalation: false
            capabilities: {drop: [ALL]}
            seccompProfile: {type: RuntimeDefault}
          volumeMounts:
            - {name: config, mountPath: /etc/profcol, readOnly: true}
      volumes:
        - {name: config, configMap: {name: profcol-gateway}}
---
apiVersion: v1
kind: Service
metadata:
  name: profcol-gateway
spec:
  clusterIP: None # the name then has every gateway's address, and each sidecar spreads its calls over them
  selector: {app.kubernetes.io/name: profcol-gateway}
  ports:
    - {name: otlp-grpc, port: 4317, targetPort: otlp-grpc, appProtocol: grpc}
    - {name: otlp-http, port: 4318, targetPort: otlp-http, appProtocol: http}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: profcol-gateway
spec:
  maxUnavailable: 1
  selector:
    matchLabels: {app.kubernetes.io/name: profcol-gateway}
