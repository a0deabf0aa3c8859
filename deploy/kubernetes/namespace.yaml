apiVersion: v1
kind: Namespace
metadata:
  name: dpppo
  labels:
    pod-security.kubernetes.io/enforce: restricted
    pod-security.kubernetes.io/warn: restricted
---
# It has no default value. Pods wait until `make kube-secret` has put a token in it.
apiVersion: v1
kind: Secret
metadata:
  name: dpppo-token
