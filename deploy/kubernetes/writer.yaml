# Once notifier.routes or notifier.url is set, add `--only, notifier` to the arguments.
apiVersion: apps/v1
kind: Deployment
metadata:
  name: writer
spec:
  replicas: 1
  selector:
    matchLabels: {app.kubernetes.io/name: stream-ad, app.kubernetes.io/component: writer}
  template:
    metadata:
      labels: {app.kubernetes.io/name: stream-ad, app.kubernetes.io/component: writer}
    spec:
      automountServiceAccountToken: false
      securityContext: {runAsNonRoot: true, seccompProfile: {type: RuntimeDefault}}
      containers:
        - name: writer
          image: stream-ad
          args: [run, --only, writer, --config, /etc/stream-ad/stream-ad.toml]
          envFrom: [{secretRef: {name: stream-ad}}]
          ports: [{name: metrics, containerPort: 9464}]
          startupProbe: {httpGet: {path: /healthz, port: metrics}, periodSeconds: 5, failureThreshold: 60}
          livenessProbe: {httpGet: {path: /healthz, port: metrics}, periodSeconds: 30, timeoutSeconds: 10}
          readinessProbe: {httpGet: {path: /readyz, port: metrics}, timeoutSeconds: 10}
          resources:
            requests: {cpu: 500m, memory: 512Mi}
            limits: {memory: 1Gi}
          securityContext: {allowPrivilegeEscalation: false, readOnlyRootFilesystem: true, capabilities: {drop: [ALL]}}
          volumeMounts:
            - {name: settings, mountPath: /etc/stream-ad, readOnly: true}
            - {name: compiled, mountPath: /var/cache/stream-ad}
            - {name: tmp, mountPath: /tmp}
      volumes:
        - {name: settings, configMap: {name: stream-ad}}
        - {name: compiled, emptyDir: {}}
        - {name: tmp, emptyDir: {}}
