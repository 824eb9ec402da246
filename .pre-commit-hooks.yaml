- id: scalecheck
  name: scalecheck
  description: Check the scale subresource of CRDs, and the autoscalers that use it
  language: python
  entry: scalecheck check
  # An autoscaler and its CRD are seldom changed together, so the whole repository is read.
  pass_filenames: false
  files: (?i)\.(ya?ml|json)$|(^|/)\.scalecheck\.toml$
