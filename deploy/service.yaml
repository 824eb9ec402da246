apiVersion: v1
kind: Service
metadata:
  name: scalecheck
  annotations:
    prometheus.io/scrape: "true"
    prometheus.io/port: "9753"
spec:
  # The metrics of an unready pod say what it cannot see.
  publishNotReadyAddresses: true
  ports:
  - name: metrics
    port: 9753
    targetPort: metrics
