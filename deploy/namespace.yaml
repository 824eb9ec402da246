apiVersion: v1
kind: Namespace
metadata:
  name: scalecheck
  labels:
    pod-security.kubernetes.io/enforce: restricted
