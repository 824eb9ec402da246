apiVersion: apps/v1
kind: Deployment
metadata:
  name: scalecheck
spec:
  replicas: 1
  # A pod is unready while one type is unreadable, and that must not hold up its replacement.
  strategy:
    type: Recreate
  template:
    spec:
      serviceAccountName: scalecheck
      enableServiceLinks: false
      securityContext:
        runAsNonRoot: true
        runAsUser: 65532
        runAsGroup: 65532
        seccompProfile:
          type: RuntimeDefault
      containers:
      - name: scalecheck
        # No image is published. Build one from the Dockerfile, and name it in an overlay.
        image: localhost/scalecheck:0.1.0
        args: [watch, --all-namespaces, "--listen=:9753"]
        ports:
        - name: metrics
          containerPort: 9753
        livenessProbe:
          httpGet:
            path: /healthz
            port: metrics
          periodSeconds: 20
          timeoutSeconds: 5
        readinessProbe:
          httpGet:
            path: /readyz
            port: metrics
          timeoutSeconds: 5
        resources:
          requests:
            cpu: 50m
            memory: 128Mi
          limits:
            cpu: "1"
            memory: 512Mi
        securityContext:
          allowPrivilegeEscalation: false
          readOnlyRootFilesystem: true
          capabilities:
            drop: [ALL]
