# A pool to practise on: three nodes, of which one has a fast disk, and two services.
apiVersion: v1
kind: NodeList
items:
- metadata:
    name: node-a
    labels: {kubernetes.io/hostname: node-a, pool: general, disk: ssd}
  status: &status
    allocatable: {cpu: "4", memory: 16Gi, pods: "110"}
- metadata:
    name: node-b
    labels: {kubernetes.io/hostname: node-b, pool: general}
  status: *status
- metadata:
    name: node-c
    labels: {kubernetes.io/hostname: node-c, pool: general}
  status: *status
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: ledger, namespace: default}
spec:
  replicas: 2
  selector:
    matchLabels: {app: ledger}
  template:
    metadata:
      labels: {app: ledger}
    spec:
      nodeSelector: {disk: ssd}
      containers:
      - name: ledger
        image: nginx
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata: {name: ledger, namespace: default}
spec:
  maxUnavailable: 1
  selector:
    matchLabels: {app: ledger}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: search, namespace: default}
spec:
  replicas: 3
  selector:
    matchLabels: {app: search}
  template:
    metadata:
      labels: {app: search}
    spec:
      affinity:
        podAntiAffinity:
          requiredDuringSchedulingIgnoredDuringExecution:
          - topologyKey: kubernetes.io/hostname
            labelSelector:
              matchLabels: {app: search}
      containers:
      - name: search
        image: nginx
