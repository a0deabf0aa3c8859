apiVersion: v1
kind: PersistentVolumeClaim
metadata:
  name: runs
spec:
  accessModes: [ReadWriteOnce]
  resources: {requests: {storage: 2Gi}}
---
apiVersion: v1
kind: Service
metadata:
  name: server
spec:
  selector: {app: server}
  ports:
    - {name: grpc, port: 50051}
    - {name: metrics, port: 9100}
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: server
  labels: {tls: server}
spec:
  replicas: 1
  strategy: {type: Recreate} # one server to a run folder
  selector: {matchLabels: {app: server}}
  template:
    metadata:
      labels: {app: server}
    spec:
      containers:
        - name: dpppo
          image: dpppo
          command: [dpppo-server, /config/run.toml, --listen, "0.0.0.0:50051", --out, /runs/$(RUN)]
          envFrom: [{configMapRef: {name: settings}}]
          env:
            - {name: RUN, valueFrom: {configMapKeyRef: {name: run, key: RUN}}}
          ports:
            - {name: grpc, containerPort: 50051}
            - {name: metrics, containerPort: 9100}
          startupProbe: {grpc: {port: 8081}, periodSeconds: 2, failureThreshold: 150}
          readinessProbe: {grpc: {port: 8081}, periodSeconds: 2, timeoutSeconds: 5}
          livenessProbe: {grpc: {port: 8081}, periodSeconds: 20, timeoutSeconds: 10}
          resources:
            requests: {cpu: "1", memory: 768Mi}
            limits: {cpu: "2", memory: 2Gi}
          volumeMounts:
            - {name: runs, mountPath: /runs}
            - {name: config, mountPath: /config, readOnly: true}
            - {name: token, mountPath: /secrets, readOnly: true}
            - {name: scratch, mountPath: /cache, subPath: cache}
            - {name: scratch, mountPath: /tmp, subPath: tmp}
      volumes:
        - {name: runs, persistentVolumeClaim: {claimName: runs}}
        - {name: config, configMap: {name: run}}
        - {name: token, secret: {secretName: dpppo-token, items: [{key: token, path: token}]}}
        - {name: scratch, emptyDir: {}}
