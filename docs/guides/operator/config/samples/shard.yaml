apiVersion: demo.example.com/v1
kind: Shard
metadata:
  name: sample
spec:
  replicas: 2
