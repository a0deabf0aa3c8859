# Headless, so that Prometheus finds each worker by DNS.
apiVersion: v1
kind: Service
metadata:
  name: worker
spec:
  clusterIP: None
  selector: {app: worker}
  ports: [{name: metrics, port: 9100}]
---
# It names no number of replicas, so that applying it again keeps the one from `kubectl scale`.
apiVersion: apps/v1
kind: Deployment
metadata:
  name: worker
  labels: {tls: client}
spec:
  selector: {matchLabels: {app: worker}}
  template:
    metadata:
      labels: {app: worker}
    spec:
      terminationGracePeriodSeconds: 5
      containers:
        - name: dpppo
          image: dpppo
          command: [dpppo-worker, --server, "server:50051"]
          envFrom: [{configMapRef: {name: settings}}]
          ports: [{name: metrics, containerPort: 9100}]
          startupProbe: {tcpSocket: {port: metrics}, periodSeconds: 2, failureThreshold: 60}
          readinessProbe: {tcpSocket: {port: metrics}, periodSeconds: 10}
          livenessProbe: {httpGet: {path: /metrics, port: metrics}, periodSeconds: 30, timeoutSeconds: 20}
          resources:
            requests: {cpu: 500m, memory: 704Mi} # a new worker peaks at 660 MiB, while it compiles
            limits: {cpu: "1", memory: 1Gi}
          volumeMounts:
            - {name: token, mountPath: /secrets, readOnly: true}
            - {name: scratch, mountPath: /cache, subPath: cache}
            - {name: scratch, mountPath: /tmp, subPath: tmp}
      volumes:
        - {name: token, secret: {secretName: dpppo-token, items: [{key: token, path: token}]}}
        - {name: scratch, emptyDir: {}}
