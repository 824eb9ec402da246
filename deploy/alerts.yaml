# The `without` clauses keep an alert the same across restarts of the pod.
groups:
- name: scalecheck
  rules:
  - alert: ScalecheckTypeBroken
    expr: max without (instance, pod) (scalecheck_type_verdict{verdict="broken"}) == 1
    for: 5m
    labels:
      severity: warning
    annotations:
      summary: "{{ $labels.crd }} {{ $labels.version }} does not scale"
      description: "A count of /scale does not work. Run: scalecheck scan -A {{ $labels.crd }}"
  - alert: ScalecheckSelectorLost
    expr: |-
      max without (instance, pod, verdict) (scalecheck_type_verdict{verdict="nosel"}) == 1
      and max without (instance, pod, verdict) (max_over_time(scalecheck_type_verdict{verdict="ok"}[1d])) == 1
    for: 5m
    labels:
      severity: warning
    annotations:
      summary: "{{ $labels.crd }} {{ $labels.version }} has lost its selector"
      description: "It was ok within the last day, and no HPA can use it now. Run: scalecheck scan -A {{ $labels.crd }}"
  - alert: ScalecheckErrorFound
    # The label `severity` routes alerts, so the finding's own is left out.
    expr: max without (instance, pod, severity) (scalecheck_findings{severity="error"}) > 0
    for: 10m
    labels:
      severity: warning
    annotations:
      summary: "{{ $labels.rule }}: {{ $value }} found"
      description: "The log of scalecheck names each subject. Run: scalecheck rules {{ $labels.rule }}"
  - alert: ScalecheckConsumerFailing
    # The cause may change while it goes on failing.
    expr: sum without (cause) (max without (instance, pod) (scalecheck_consumers{state="failing"})) > 0
    for: 15m
    labels:
      severity: warning
    annotations:
      summary: "{{ $value }} failing of the kind {{ $labels.kind }} in {{ $labels.namespace }}"
      description: "Run: scalecheck why {{ $labels.kind }} -n {{ $labels.namespace }}"
  - alert: ScalecheckCannotSee
    expr: max without (instance, pod) (scalecheck_ready) == 0
    for: 10m
    labels:
      severity: warning
    annotations:
      summary: scalecheck cannot see all that it must judge
      description: "Its /readyz says why. For a new type, run: scalecheck role --name scalecheck-types | kubectl apply -f -"
  - alert: ScalecheckAbsent
    expr: absent(scalecheck_ready)
    for: 10m
    labels:
      severity: warning
    annotations:
      summary: scalecheck is not running, or is not scraped
      description: No other scalecheck alert can fire.
