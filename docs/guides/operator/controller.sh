#!/bin/sh
# A whole controller, in shell so that the guide needs no Go. It keeps a Deployment for each Shard.
# Start it through `scalecheck prove`, which points kubectl at a sandbox.

reconcile() {
  namespace=$1 name=$2 uid=$3 desired=$4
  current=$(kubectl apply --server-side -n "$namespace" -o 'jsonpath={.status.replicas}' -f - <<END
apiVersion: apps/v1
kind: Deployment
metadata:
  name: $name
  ownerReferences: [{apiVersion: demo.example.com/v1, kind: Shard, name: $name, uid: $uid, controller: true}]
spec:
  replicas: $desired
  selector: {matchLabels: {shard: $name}}
  template:
    metadata: {labels: {shard: $name}}
    spec:
      containers: [{name: main, image: shard, resources: {requests: {cpu: 100m}}}]
END
  )
  status="replicas: ${current:-0}"
  # status="$status, selector: shard=$name"
  kubectl patch shard "$name" -n "$namespace" --subresource=status --type=merge -p "status: {$status}"
}

while sleep 1; do
  kubectl get shards -A --no-headers -o custom-columns=:.metadata.namespace,:.metadata.name,:.metadata.uid,:.spec.replicas |
    while read -r namespace name uid desired; do reconcile "$namespace" "$name" "$uid" "$desired"; done
done
