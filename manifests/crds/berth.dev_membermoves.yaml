---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  annotations:
    controller-gen.kubebuilder.io/version: v0.23.0
  name: membermoves.berth.dev
spec:
  group: berth.dev
  names:
    categories:
    - berth
    kind: MemberMove
    listKind: MemberMoveList
    plural: membermoves
    singular: membermove
  scope: Namespaced
  versions:
  - additionalPrinterColumns:
    - jsonPath: .spec.pod
      name: Pod
      type: string
    - jsonPath: .status.phase
      name: Phase
      type: string
    - jsonPath: .status.from
      name: From
      type: string
    - jsonPath: .status.to
      name: To
      type: string
    - jsonPath: .status.conditions[?(@.type=="Progressing")].reason
      name: Reason
      type: string
    - jsonPath: .metadata.creationTimestamp
      name: Age
      type: date
    - jsonPath: .status.conditions[?(@.type=="Progressing")].message
      name: Message
      priority: 1
      type: string
    name: v1alpha1
    schema:
      openAPIV3Schema:
        description: |-
          MemberMove asks berth-controller to move one member of a database to another node. Unless the member's volumes can follow it,
          its claims are deleted and the database refills it. The old volumes are kept for a while. A policy must allow the move.
        properties:
          apiVersion:
            description: |-
              APIVersion defines the versioned schema of this representation of an object.
              Servers should convert recognized schemas to the latest internal value, and
              may reject unrecognized values.
              More info: https://git.k8s.io/community/contributors/devel/sig-architecture/api-conventions.md#resources
            type: string
          kind:
            description: |-
              Kind is a string value representing the REST resource this object represents.
              Servers may infer this from the endpoint the client submits requests to.
              Cannot be updated.
              In CamelCase.
              More info: https://git.k8s.io/community/contributors/devel/sig-architecture/api-conventions.md#types-kinds
            type: string
          metadata:
            type: object
          spec:
            description: spec names the member, and may say where it is to go. It
              cannot be changed.
            properties:
              pod:
                description: pod names the member by its pod, whether or not that
                  pod exists.
                maxLength: 253
                type: string
                x-kubernetes-validations:
                - message: must be the name of a pod in this namespace, such as orders-2
                  rule: '!format.dns1123Subdomain().validate(self).hasValue()'
              to:
                description: |-
                  to selects the nodes that the member may go to, by their labels. The survival rule still holds. Without it, any node will
                  do but the one that the member is on.
                properties:
                  matchExpressions:
                    description: matchExpressions are up to 1,024 requirements, all
                      of which a pod must meet.
                    items:
                      description: Requirement is what a selector asks of one label.
                      properties:
                        key:
                          description: key is the key of the label.
                          maxLength: 317
                          type: string
                          x-kubernetes-validations:
                          - message: must be the key of a label, such as app.kubernetes.io/name,
                              with no spaces
                            rule: '!format.qualifiedName().validate(self).hasValue()'
                        operator:
                          description: operator is In, NotIn, Exists or DoesNotExist.
                          type: string
                        values:
                          description: values are needed by In and NotIn. Exists and
                            DoesNotExist take none.
                          items:
                            description: LabelValue is the value of a label.
                            maxLength: 63
                            pattern: ^([A-Za-z0-9]([-A-Za-z0-9_.]*[A-Za-z0-9])?)?$
                            type: string
                          type: array
                          x-kubernetes-list-type: atomic
                      required:
                      - key
                      - operator
                      type: object
                    maxItems: 1024
                    type: array
                    x-kubernetes-list-type: atomic
                  matchLabels:
                    additionalProperties:
                      description: LabelValue is the value of a label.
                      maxLength: 63
                      pattern: ^([A-Za-z0-9]([-A-Za-z0-9_.]*[A-Za-z0-9])?)?$
                      type: string
                    description: matchLabels are up to 1,024 labels, all of which
                      a pod must have.
                    maxProperties: 1024
                    type: object
                    x-kubernetes-validations:
                    - message: each key must be the key of a label, such as app.kubernetes.io/name,
                        with no spaces
                      messageExpression: '''%s is not the key of a label; use one
                        such as app.kubernetes.io/name, with no spaces''.format([strings.quote(self.filter(key,
                        format.qualifiedName().validate(key).hasValue())[0])])'
                      rule: self.all(key, !format.qualifiedName().validate(key).hasValue())
                type: object
                x-kubernetes-map-type: atomic
                x-kubernetes-validations:
                - fieldPath: .matchExpressions
                  message: each operator must be In, NotIn, Exists or DoesNotExist
                  rule: '!has(self.matchExpressions) || self.matchExpressions.all(e,
                    e.operator in [''In'', ''NotIn'', ''Exists'', ''DoesNotExist''])'
                - fieldPath: .matchExpressions
                  message: In and NotIn need values, and Exists and DoesNotExist take
                    none
                  rule: '!has(self.matchExpressions) || self.matchExpressions.all(e,
                    (e.operator in [''In'', ''NotIn'']) == (has(e.values) && size(e.values)
                    > 0))'
            required:
            - pod
            type: object
            x-kubernetes-validations:
            - message: cannot be changed; create another MemberMove
              rule: self == oldSelf
          status:
            description: status says how far the move is. It is absent unless berth-controller
              runs with --moves.
            properties:
              claims:
                description: claims are those that the member had when the move was
                  first seen. No others are ever deleted for it.
                items:
                  description: MovedClaim is a claim that a move gives up.
                  properties:
                    name:
                      description: name is the claim's name.
                      type: string
                    uid:
                      description: uid tells it from a later claim of that name.
                      type: string
                    volume:
                      description: volume is the PersistentVolume that it was bound
                        to.
                      type: string
                  required:
                  - name
                  - uid
                  type: object
                type: array
                x-kubernetes-list-type: atomic
              conditions:
                description: |-
                  conditions are Progressing, which says what the move is doing or why it waits; Cleared, which is true while only room is
                  still needed; and the scheduler's answers, RoomHeld and Steered.
                items:
                  description: Condition contains details for one aspect of the current
                    state of this API Resource.
                  properties:
                    lastTransitionTime:
                      description: |-
                        lastTransitionTime is the last time the condition transitioned from one status to another.
                        This should be when the underlying condition changed.  If that is not known, then using the time when the API field changed is acceptable.
                      format: date-time
                      type: string
                    message:
                      description: |-
                        message is a human readable message indicating details about the transition.
                        This may be an empty string.
                      maxLength: 32768
                      type: string
                    observedGeneration:
                      description: |-
                        observedGeneration represents the .metadata.generation that the condition was set based upon.
                        For instance, if .metadata.generation is currently 12, but the .status.conditions[x].observedGeneration is 9, the condition is out of date
                        with respect to the current state of the instance.
                      format: int64
                      minimum: 0
                      type: integer
                    reason:
                      description: |-
                        reason contains a programmatic identifier indicating the reason for the condition's last transition.
                        Producers of specific condition types may define expected values and meanings for this field,
                        and whether the values are considered a guaranteed API.
                        The value should be a CamelCase string.
                        This field may not be empty.
                      maxLength: 1024
                      minLength: 1
                      pattern: ^[A-Za-z]([A-Za-z0-9_,:]*[A-Za-z0-9_])?$
                      type: string
                    status:
                      description: status of the condition, one of True, False, Unknown.
                      enum:
                      - "True"
                      - "False"
                      - Unknown
                      type: string
                    type:
                      description: type of condition in CamelCase or in foo.example.com/CamelCase.
                      maxLength: 316
                      pattern: ^([a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*/)?(([A-Za-z0-9][-A-Za-z0-9_.]*)?[A-Za-z0-9])$
                      type: string
                  required:
                  - lastTransitionTime
                  - message
                  - reason
                  - status
                  - type
                  type: object
                type: array
                x-kubernetes-list-map-keys:
                - type
                x-kubernetes-list-type: map
              discarded:
                description: discarded are the new member's claims, which an undo
                  deletes. Their volumes are kept.
                items:
                  description: MovedClaim is a claim that a move gives up.
                  properties:
                    name:
                      description: name is the claim's name.
                      type: string
                    uid:
                      description: uid tells it from a later claim of that name.
                      type: string
                    volume:
                      description: volume is the PersistentVolume that it was bound
                        to.
                      type: string
                  required:
                  - name
                  - uid
                  type: object
                type: array
                x-kubernetes-list-type: atomic
              evicted:
                description: evicted is the UID of the pod that was last to be evicted.
                type: string
              from:
                description: from is the node that the member leaves.
                type: string
              group:
                description: group is the name of the member's database.
                type: string
              lost:
                description: lost is true if the member's data has gone with its node.
                  It may then go to a new node of the same name.
                type: boolean
              member:
                description: member is the member's name in it.
                type: string
              method:
                description: method is Rebuild, or Evict for a member whose volumes
                  can follow it.
                enum:
                - Rebuild
                - Evict
                type: string
              notBefore:
                description: notBefore is when a move that has gone back to Waiting
                  may begin again.
                format: date-time
                type: string
              phase:
                description: |-
                  phase is Waiting, Releasing, Rebuilding and then Succeeded. Stalled means that the new member is not ready in time. Undoing
                  and Undone follow kubectl berth move --undo. Refused is for a move that can never go ahead.
                enum:
                - Waiting
                - Releasing
                - Rebuilding
                - Stalled
                - Succeeded
                - Undoing
                - Undone
                - Refused
                type: string
              setbacks:
                description: setbacks counts how often the member was evicted and
                  then given its place back. The third ends the move.
                format: int32
                type: integer
              siblings:
                description: siblings are the other members when this one left, if
                  its operator may give the new member another name.
                items:
                  type: string
                type: array
                x-kubernetes-list-type: atomic
              since:
                description: since is when the phase began.
                format: date-time
                type: string
              source:
                description: 'source says how that was found: Label, StatefulSet,
                  Owner, Claims or the name of a recogniser.'
                type: string
              successor:
                description: successor is the name of the new member, once that has
                  claims.
                type: string
              switchover:
                description: switchover is when the member's operator was last asked
                  to make another member the primary.
                format: date-time
                type: string
              to:
                description: to is the node on which the scheduler keeps room, and
                  later the one that the new member is on.
                type: string
            type: object
        required:
        - spec
        type: object
    served: true
    storage: true
    subresources:
      status: {}
