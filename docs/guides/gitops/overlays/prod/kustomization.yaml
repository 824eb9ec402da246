namespace: shop
resources: [../../base]
patches:
- path: sidecar.yaml
