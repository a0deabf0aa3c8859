apiVersion: kustomize.config.k8s.io/v1alpha1
kind: Component
patches:
  - target: {kind: Deployment, labelSelector: tls=server}
    patch: |
      apiVersion: apps/v1
      kind: Deployment
      metadata: {name: any}
      spec:
        template:
          spec:
            containers:
              - name: dpppo
                env:
                  - {name: DPPPO_TLS_CA, value: /tls/ca.crt}
                  - {name: DPPPO_TLS_CERT, value: /tls/server.crt}
                  - {name: DPPPO_TLS_KEY, value: /tls/server.key}
                volumeMounts: [{name: tls, mountPath: /tls, readOnly: true}]
            volumes:
              - name: tls
                secret:
                  secretName: dpppo-tls
                  items: [{key: ca.crt, path: ca.crt}, {key: server.crt, path: server.crt}, {key: server.key, path: server.key}]
  - target: {kind: Deployment, labelSelector: tls=client}
    patch: |
      apiVersion: apps/v1
      kind: Deployment
      metadata: {name: any}
      spec:
        template:
          spec:
            containers:
              - name: dpppo
                env:
                  - {name: DPPPO_TLS_CA, value: /tls/ca.crt}
                  - {name: DPPPO_TLS_CERT, value: /tls/client.crt}
                  - {name: DPPPO_TLS_KEY, value: /tls/client.key}
                volumeMounts: [{name: tls, mountPath: /tls, readOnly: true}]
            volumes:
              - name: tls
                secret:
                  secretName: dpppo-tls
                  items: [{key: ca.crt, path: ca.crt}, {key: client.crt, path: client.crt}, {key: client.key, path: client.key}]
