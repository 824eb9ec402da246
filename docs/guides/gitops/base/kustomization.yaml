resources: [deployment.yaml, hpa.yaml, pdb.yaml]
