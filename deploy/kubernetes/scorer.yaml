# Scorers share the partitions and hand their state over through Kafka, so they need no disk and no fixed names.
apiVersion: apps/v1
kind: Deployment
metadata:
  name: scorer
spec:
  replicas: 3
  strategy:
    rollingUpdate: {maxSurge: 1, maxUnavailable: 0}
  selector:
    matchLabels: {app.kubernetes.io/name: stream-ad, app.kubernetes.io/component: scorer}
  template:
    metadata:
      labels: {app.kubernetes.io/name: stream-ad, app.kubernetes.io/component: scorer}
    spec:
      automountServiceAccountToken: false
      securityContext: {runAsNonRoot: true, seccompProfile: {type: RuntimeDefault}}
      terminationGracePeriodSeconds: 40  # a scorer saves its snapshots and ends within 25 s
      topologySpreadConstraints:
        - maxSkew: 1
          topologyKey: kubernetes.io/hostname
          whenUnsatisfiable: ScheduleAnyway
          labelSelector:
            matchLabels: {app.kubernetes.io/name: stream-ad, app.kubernetes.io/component: scorer}
      initContainers:
        - name: compile  # before the scorer takes partitions, which would stand still meanwhile
          image: stream-ad
          command: [python, -c, "from stream_ad.monitoring.rehearsal import rehearse; rehearse()"]
          resources:
            requests: {cpu: 1, memory: 2Gi}
            limits: {memory: 4Gi}
          securityContext: {allowPrivilegeEscalation: false, readOnlyRootFilesystem: true, capabilities: {drop: [ALL]}}
          volumeMounts:
            - {name: compiled, mountPath: /var/cache/stream-ad}
            - {name: tmp, mountPath: /tmp}
      containers:
        - name: scorer
          image: stream-ad
          args: [run, --only, scorer, --config, /etc/stream-ad/stream-ad.toml]
          envFrom: [{secretRef: {name: stream-ad}}]
          ports: [{name: metrics, containerPort: 9464}]
          startupProbe: {httpGet: {path: /healthz, port: metrics}, periodSeconds: 5, failureThreshold: 60}
          livenessProbe: {httpGet: {path: /healthz, port: metrics}, periodSeconds: 30, timeoutSeconds: 10}
          readinessProbe: {httpGet: {path: /readyz, port: metrics}, timeoutSeconds: 10}
          resources:
            requests: {cpu: 1, memory: 2Gi}
            limits: {memory: 5Gi}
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
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: scorer
spec:
  maxUnavailable: 1
  unhealthyPodEvictionPolicy: AlwaysAllow
  selector:
    matchLabels: {app.kubernetes.io/name: stream-ad, app.kubernetes.io/component: scorer}
