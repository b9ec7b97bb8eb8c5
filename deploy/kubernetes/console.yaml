# One replica, because sessions live in its memory.
apiVersion: apps/v1
kind: Deployment
metadata:
  name: console
spec:
  replicas: 1
  selector:
    matchLabels: {app.kubernetes.io/name: stream-ad, app.kubernetes.io/component: console}
  template:
    metadata:
      labels: {app.kubernetes.io/name: stream-ad, app.kubernetes.io/component: console}
    spec:
      automountServiceAccountToken: false
      securityContext: {runAsNonRoot: true, seccompProfile: {type: RuntimeDefault}}
      containers:
        - name: console
          image: stream-ad
          args: [console, --host, 0.0.0.0, --config, /etc/stream-ad/stream-ad.toml]
          # It reads InfluxDB with the Secret's STREAM_AD_INFLUX__READ_TOKEN, or else with the writer's token.
          envFrom: [{secretRef: {name: stream-ad}}]
          ports: [{name: http, containerPort: 8050}]
          readinessProbe: {tcpSocket: {port: http}}
          resources:
            requests: {cpu: 250m, memory: 512Mi}
            limits: {memory: 2Gi}
          securityContext: {allowPrivilegeEscalation: false, readOnlyRootFilesystem: true, capabilities: {drop: [ALL]}}
          volumeMounts:
            - {name: settings, mountPath: /etc/stream-ad, readOnly: true}
            - {name: compiled, mountPath: /var/cache/stream-ad}
            - {name: tmp, mountPath: /tmp}
      volumes:
        - {name: settings, configMap: {name: stream-ad}}
        - {name: compiled, emptyDir: {}}
        - {name: tmp, emptyDir: {}}
---
apiVersion: v1
kind: Service
metadata:
  name: console
spec:
  selector: {app.kubernetes.io/name: stream-ad, app.kubernetes.io/component: console}
  ports: [{name: http, port: 8050, targetPort: http}]
