apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  name: @NAME@
spec:
  failurePolicy: Fail
  matchConstraints:
    resourceRules:
    - apiGroups: [apiextensions.k8s.io]
      apiVersions: [v1]
      resources: [customresourcedefinitions]
      operations: [CREATE, UPDATE]
  matchConditions:
  - name: not-being-deleted
    expression: "!has(object.metadata.deletionTimestamp)"
  - name: not-exempt-by-annotation
    expression: object.metadata.?annotations[?'@EXEMPTION@'].orValue('').trim() == ''
@EXEMPT_NAMES@  variables:
  # The served versions that declare scale, as they will be and as they were.
  - name: versions
    expression: |-
      dyn(object).spec.versions.filter(v, v.served && v.?subresources.?scale.hasValue())
        .map(v, {'new': dyn(true), 'spec': dyn(object).spec, 'version': dyn(v)}) +
      (oldObject == null ? [] :
        dyn(oldObject).spec.versions.filter(v, v.served && v.?subresources.?scale.hasValue())
          .map(v, {'new': dyn(false), 'spec': dyn(oldObject).spec, 'version': dyn(v)}))
  - name: paths
    expression: |-
      (variables.versions.map(v, [dyn(v), dyn('specReplicasPath')]) +
       variables.versions.map(v, [dyn(v), dyn('statusReplicasPath')]) +
       variables.versions.map(v, [dyn(v), dyn('labelSelectorPath')]))
      .map(pair, {
        'new': dyn(pair[0].new),
        'version': dyn(pair[0].version.name),
        'role': dyn(pair[1]),
        'text': dyn(pair[0].version.subresources.scale[?pair[1]].orValue('')),
        'prunes': dyn(!pair[0].spec.?preserveUnknownFields.orValue(false)),
        'root': dyn(pair[0].version.?schema.?openAPIV3Schema.orValue({}))})
  # What an embedded resource keeps without declaring it.
  - name: metadata
    expression: |-
      dyn({'type': dyn('object'), 'properties': dyn({
        'name': dyn({'type': 'string'}),
        'labels': dyn({'type': dyn('object'), 'additionalProperties': dyn({'type': 'string'})}),
        'annotations': dyn({'type': dyn('object'), 'additionalProperties': dyn({'type': 'string'})})})})
  # The trail holds the schemas along a path, the deepest first. CEL has no loop, so the same
  # step stands @DEPTH@ times. The piece before a path's first dot stands for the root.
  - name: walks
    expression: |-
      variables.paths.map(p, [p.text.split('.')].map(keys, [[dyn(p.root)]]
@STEPS@        .map(t, {'path': dyn(p), 'trail': dyn(t), 'end': dyn(t[0]), 'left': dyn(size(keys) - size(t))})[0])[0])
  - name: outcomes
    expression: |-
      variables.walks.map(w, {'path': dyn(w.path),
        'rule': dyn(
          w.path.text == '' ? 'selector-path-missing' :
          w.left > 0 && size(w.trail) > @DEPTH@ ? '' :
          type(w.end) == bool ? (w.end == false ? 'path-wrong-type' : w.left > 0 && w.path.prunes ? 'path-pruned' : '') :
          w.end[?'x-kubernetes-int-or-string'].orValue(false) ? (w.left == 0 ? '' : 'path-wrong-type') :
          w.left == 0 ? (w.end.?type.orValue('') in (w.path.role == 'labelSelectorPath' ? ['', 'string'] : ['', 'integer', 'number']) ? '' : 'path-wrong-type') :
          w.end.?type.orValue('object') != 'object' ? 'path-wrong-type' :
          w.path.prunes && !w.end[?'x-kubernetes-preserve-unknown-fields'].orValue(false) ? 'path-pruned' : ''),
        'odd': dyn(
          w.path.text.matches(r'[\[\]{}*\\\x22\x27\s\v\x{85}\p{Z}]|\.\.|\.$') &&
          !((w.left == 0 || size(w.trail) > @DEPTH@) &&
            w.trail.all(s, type(s) != bool && (has(s.properties) || !has(s.additionalProperties)))))})
  - name: faults
    expression: |-
      variables.outcomes.filter(o, o.odd || o.rule != '').map(o, {'path': dyn(o.path),
        'rule': dyn(o.odd ? 'path-not-dotted' : o.rule),
        'harm': dyn(
          o.path.role == 'specReplicasPath' ? 'unreachable' :
          o.rule == 'path-wrong-type' ? 'status-refused' :
          o.path.role == 'statusReplicasPath' ? 'status-lost' :
          o.path.text == '' ? 'selector-absent' : 'selector-lost')})
      .filter(f, f.harm in @HARMS@)
  # The faults that no annotation waives, and that the CRD did not have as badly before.
  - name: worse
    expression: |-
      variables.faults.filter(f, f.path.new &&
        object.metadata.?annotations[?('@IGNORE@' + f.rule)].orValue('').trim() == '' &&
        !variables.faults.exists(old, !old.path.new &&
          old.path.version == f.path.version && old.path.role == f.path.role &&
          (f.harm != 'status-refused' || old.harm == f.harm)))
  # The server drops a message that is very long or holds a control character.
  - name: message
    expression: |-
      variables.worse.map(f, 'version ' + f.path.version + ': ' + f.path.role +
        (f.path.text == '' || size(f.path.text) > 200 ? '' :
          ' ' + f.path.text.split('').map(c, c.matches(r'[\p{C}\p{Zl}\p{Zp}]') ? '?' : c).join('')) +
        {'path-pruned': ' names a field that the schema does not have',
         'path-wrong-type': ' does not lead to ' + (f.path.role == 'labelSelectorPath' ? 'a string' : 'an integer') + ' field',
         'path-not-dotted': ' is not plain keys between dots',
         'selector-path-missing': ' is missing, and autoscalers need it'}[f.rule] +
        ' [' + f.rule + ']').join('; ')
  validations:
  - expression: size(variables.worse) == 0
    reason: Invalid
    message: a scale path of this CRD does not work; `scalecheck check` shows which
    messageExpression: |-
      string(object.metadata.name) + ': ' +
      (size(variables.message) > 1000 ? variables.message.substring(0, 1000) + '...' : variables.message)
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata:
  name: @NAME@
spec:
  policyName: @NAME@
  validationActions: [@ACTIONS@]
