# Rendered from manifests/chart by `make generate`. Do not edit. docs/tasks/install.md says how to point it at your image.
apiVersion: v1
kind: Namespace
metadata:
  name: berth-system
  labels:
    app.kubernetes.io/name: berth
    pod-security.kubernetes.io/enforce: restricted
---
apiVersion: scheduling.k8s.io/v1
kind: PriorityClass
metadata:
  name: "berth-database"
  labels:
    app.kubernetes.io/name: berth
  annotations:
    # A pod that names a missing class cannot be created, so removing it would stop every member at its next restart.
    helm.sh/resource-policy: keep
    argocd.argoproj.io/sync-options: Prune=false,Delete=false
    argocd.argoproj.io/sync-wave: "-2"
value: 1000000
description: For database members, so that one returning to its data can preempt the pods that took its place.

---
apiVersion: v1
kind: ResourceQuota
metadata:
  name: berth-scheduler
  namespace: "berth-system"
  labels:
    app.kubernetes.io/name: berth
    app.kubernetes.io/component: scheduler
    app.kubernetes.io/version: "0.1.0"
spec:
  # Some clusters admit critical pods outside kube-system only where a quota covers them. It is not meant to be reached,
  # even by another chart's DaemonSet in this namespace.
  hard: {pods: 1G}
  scopeSelector:
    matchExpressions:
      - {scopeName: PriorityClass, operator: In, values: ["system-cluster-critical"]}

---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: berth-controller
  labels:
    app.kubernetes.io/name: berth
    app.kubernetes.io/component: controller
    app.kubernetes.io/version: "0.1.0"
  namespace: "berth-system"
spec:
  maxUnavailable: 1
  unhealthyPodEvictionPolicy: AlwaysAllow
  selector:
    matchLabels:
      app.kubernetes.io/name: berth
      app.kubernetes.io/component: controller

---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: berth-scheduler
  namespace: "berth-system"
  labels:
    app.kubernetes.io/name: berth
    app.kubernetes.io/component: scheduler
    app.kubernetes.io/version: "0.1.0"
spec:
  maxUnavailable: 1
  unhealthyPodEvictionPolicy: AlwaysAllow
  selector:
    matchLabels:
      app.kubernetes.io/name: berth
      app.kubernetes.io/component: scheduler

---
apiVersion: v1
kind: ServiceAccount
metadata:
  name: berth-controller
  labels:
    app.kubernetes.io/name: berth
    app.kubernetes.io/component: controller
    app.kubernetes.io/version: "0.1.0"
  namespace: "berth-system"

---
apiVersion: v1
kind: ServiceAccount
metadata:
  name: berth-scheduler
  namespace: "berth-system"
  labels:
    app.kubernetes.io/name: berth
    app.kubernetes.io/component: scheduler
    app.kubernetes.io/version: "0.1.0"

---
apiVersion: v1
kind: ConfigMap
metadata:
  name: berth-scheduler
  namespace: "berth-system"
  labels:
    app.kubernetes.io/name: berth
    app.kubernetes.io/component: scheduler
    app.kubernetes.io/version: "0.1.0"
data:
  config.yaml: |
    apiVersion: kubescheduler.config.k8s.io/v1
    kind: KubeSchedulerConfiguration
    leaderElection:
      leaderElect: true
      resourceName: berth
      resourceNamespace: "berth-system"
      leaseDuration: 15s
      renewDeadline: 10s
      retryPeriod: 2s
    profiles:
      - schedulerName: berth
        pluginConfig:
          - name: BerthPlacement
            args:
              defaultPolicy: {}
              passingTaints: []
              permitTimeout: 1m
              recognisers: []
              seatTimeout: 10m
          - name: BerthVolumes
            args:
              bindTimeoutSeconds: 600

---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  annotations:
    argocd.argoproj.io/sync-options: Prune=false,Delete=false
    argocd.argoproj.io/sync-wave: "-2"
    controller-gen.kubebuilder.io/version: v0.23.0
    helm.sh/resource-policy: keep
  labels:
    app.kubernetes.io/name: berth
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

---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  annotations:
    argocd.argoproj.io/sync-options: Prune=false,Delete=false
    argocd.argoproj.io/sync-wave: "-2"
    controller-gen.kubebuilder.io/version: v0.23.0
    helm.sh/resource-policy: keep
  labels:
    app.kubernetes.io/name: berth
  name: placementpolicies.berth.dev
spec:
  group: berth.dev
  names:
    categories:
    - berth
    kind: PlacementPolicy
    listKind: PlacementPolicyList
    plural: placementpolicies
    singular: placementpolicy
  scope: Namespaced
  versions:
  - additionalPrinterColumns:
    - jsonPath: .spec.quorum
      name: Quorum
      type: string
    - jsonPath: .spec.survive
      name: Survive
      type: string
    - jsonPath: .spec.enforcement
      name: Enforcement
      type: string
    - jsonPath: .spec.start
      name: Start
      type: string
    - jsonPath: .status.conditions[?(@.type=="Active")].reason
      name: Status
      type: string
    - jsonPath: .status.groups
      name: Groups
      type: integer
    - jsonPath: .status.safe
      name: Safe
      type: integer
    - jsonPath: .status.limited
      name: Limited
      type: integer
    - jsonPath: .status.unknown
      name: Unknown
      type: integer
    - jsonPath: .status.atRisk
      name: AtRisk
      type: integer
    - jsonPath: .status.conditions[?(@.type=="Healthy")].reason
      name: Health
      type: string
    - jsonPath: .status.conditions[?(@.type=="DisruptionBudgets")].reason
      name: Budgets
      priority: 1
      type: string
    - jsonPath: .spec.selector
      name: Selector
      priority: 1
      type: string
    - jsonPath: .metadata.creationTimestamp
      name: Age
      type: date
    name: v1alpha1
    schema:
      openAPIV3Schema:
        description: |-
          PlacementPolicy says what the databases in its namespace must survive. A group is the replicas that hold copies of the
          same data, and each of them is a member. A policy governs the members that are still to be placed. It moves none unless
          spec.moves allows that.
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
            description: |-
              spec selects member pods and says what their groups must survive. Every field is optional. One that is left out
              comes from another matching policy, else from defaultPolicy in the scheduler's configuration, and else has the
              default that its description gives.
            properties:
              bootstrapLabels:
                description: |-
                  bootstrapLabels mark a pod that fills a member's volumes, and serves no copy: any one of them does, with any value.
                  A Job's pod is taken for one without them.
                items:
                  maxLength: 317
                  type: string
                  x-kubernetes-validations:
                  - message: must be the key of a pod label
                    rule: '!format.qualifiedName().validate(self).hasValue()'
                maxItems: 16
                type: array
                x-kubernetes-list-type: atomic
              copies:
                description: |-
                  copies says that several members are one copy together, as are the ingesters of one zone of Mimir. The quorum and the
                  caps then count copies. A copy stays together, and copies keep apart.
                properties:
                  count:
                    description: count is how many copies there will be at least.
                      With it, the first copy leaves room for those that do not exist
                      yet.
                    format: int32
                    maximum: 50
                    minimum: 1
                    type: integer
                  label:
                    description: label is a pod label whose value names a member's
                      copy.
                    maxLength: 317
                    type: string
                    x-kubernetes-validations:
                    - message: must be the key of a pod label
                      rule: '!format.qualifiedName().validate(self).hasValue()'
                required:
                - label
                type: object
              disruptionBudget:
                description: |-
                  disruptionBudget makes berth-controller keep a PodDisruptionBudget for each group, with minAvailable at the quorum
                  of its declared size. It makes none where another budget covers the pods, or where one would block every drain. The
                  condition DisruptionBudgets then says why. false turns off a budget that defaultPolicy asks for.
                type: boolean
              enforcement:
                description: |-
                  enforcement is Required (the default) or Preferred. Preferred turns every cap into a preference, which is the
                  override for an outage. Preferred in any policy that matches a pod overrides all others, survive included.
                enum:
                - Required
                - Preferred
                type: string
              levels:
                description: |-
                  levels are up to 8 node labels, widest first. Each value of such a label is a failure domain: a set of nodes that can
                  fail together. The default is topology.kubernetes.io/region, topology.kubernetes.io/zone, topology.kubernetes.io/rack
                  and kubernetes.io/hostname. A level that defaultPolicy says to survive is added to them, unless survive is set.
                items:
                  description: LabelKey is the key of a node label.
                  maxLength: 317
                  type: string
                  x-kubernetes-validations:
                  - message: must be the key of a node label, such as topology.kubernetes.io/zone
                    rule: '!format.qualifiedName().validate(self).hasValue()'
                maxItems: 8
                minItems: 1
                type: array
                x-kubernetes-list-type: atomic
                x-kubernetes-validations:
                - message: must name each label once
                  rule: self.all(a, self.exists_one(b, a == b))
                - message: must go from widest to narrowest, so kubernetes.io/hostname
                    comes last
                  rule: '!(''kubernetes.io/hostname'' in self) || self[size(self)
                    - 1] == ''kubernetes.io/hostname'''
              moves:
                description: |-
                  moves allows berth-controller to rebuild members, which deletes their claims. It is taken whole from the first matching
                  policy that has it.
                properties:
                  allow:
                    description: |-
                      allow is Never (the default), OnRequest, ReplaceLost or Automatic. OnRequest allows the moves that a MemberMove asks for.
                      ReplaceLost also replaces a member whose node has been deleted. Automatic also repairs a layout that is AtRisk, and
                      leaves the nodes labelled berth.dev/evacuate=true. Only a policy with a selector can allow moves.
                    enum:
                    - Never
                    - OnRequest
                    - ReplaceLost
                    - Automatic
                    type: string
                  keepOldVolume:
                    description: |-
                      keepOldVolume is how long the old volumes are kept after a move has succeeded. They then get their first reclaim policy
                      back, as soon as the group is whole. The default is 24h.
                    maxLength: 32
                    type: string
                    x-kubernetes-validations:
                    - message: must be a duration from 0s to 8760h, such as 24h
                      rule: self.matches('^(0|([0-9]+([.][0-9]+)?(ns|us|µs|ms|s|m|h))+)$')
                        && duration(self) <= duration('8760h')
                  lostAfter:
                    description: |-
                      lostAfter is how long a member's node must have been deleted before Berth replaces the member unasked. A node that is
                      only NotReady is not lost. The default is 10m.
                    maxLength: 32
                    type: string
                    x-kubernetes-validations:
                    - message: must be a duration from 0s to 8760h, such as 10m
                      rule: self.matches('^(0|([0-9]+([.][0-9]+)?(ns|us|µs|ms|s|m|h))+)$')
                        && duration(self) <= duration('8760h')
                  readyMeansCaughtUp:
                    description: |-
                      readyMeansCaughtUp states that a member is ready only once it has all the data. It matters where Berth knows no other sign
                      of that. Left out, it is assumed for a move that somebody asks for, and no healthy member is rebuilt unasked. With false,
                      none is rebuilt at all.
                    type: boolean
                  settle:
                    description: |-
                      settle is how long every other member must have been ready before one is moved, and how long the new member must be
                      ready before its move has succeeded. The default is 2m.
                    maxLength: 32
                    type: string
                    x-kubernetes-validations:
                    - message: must be a duration from 0s to 8760h, such as 2m
                      rule: self.matches('^(0|([0-9]+([.][0-9]+)?(ns|us|µs|ms|s|m|h))+)$')
                        && duration(self) <= duration('8760h')
                  stallAfter:
                    description: |-
                      stallAfter is how long the new member may take to become ready before its move is Stalled. That raises an alert, and
                      the move still succeeds if the member becomes ready later. The default is 1h.
                    maxLength: 32
                    type: string
                    x-kubernetes-validations:
                    - message: must be a duration from 0s to 8760h, such as 1h
                      rule: self.matches('^(0|([0-9]+([.][0-9]+)?(ns|us|µs|ms|s|m|h))+)$')
                        && duration(self) <= duration('8760h')
                type: object
              needed:
                description: |-
                  needed is how many copies must be up for the database to take writes, if that is more than its quorum. It is 2 for a
                  primary that waits for one synchronous standby. With shards, it holds for each.
                format: int32
                maximum: 2000
                minimum: 1
                type: integer
              quorum:
                description: |-
                  quorum says how many members the group needs in order to serve. Majority needs more than half, as etcd does.
                  AnyCopy needs one, as a primary with standbys does. Sharded leaves it to the database, and gets the most even
                  spread. The default is what Berth knows of the group's operator, and else Majority.
                enum:
                - Majority
                - AnyCopy
                - Sharded
                type: string
              returnTimeout:
                description: |-
                  returnTimeout is for a member whose volume several nodes reach, such as a zonal disk. For this long it waits for a
                  node that keeps the caps. Then it shares a node with another member, unless survive forbids that. The default is 2m.
                maxLength: 32
                type: string
                x-kubernetes-validations:
                - message: must be a duration from 0s to 168h, such as 2m
                  rule: self.matches('^(0|([0-9]+([.][0-9]+)?(ns|us|µs|ms|s|m|h))+)$')
                    && duration(self) >= duration('0s') && duration(self) <= duration('168h')
              scaleDown:
                description: scaleDown says which members go when the database shrinks.
                  By default it is the highest ordinals.
                properties:
                  ordinalLabel:
                    description: ordinalLabel has a member's ordinal, on pods and
                      claims. Without it, that is the number at the end of its name.
                    maxLength: 317
                    type: string
                    x-kubernetes-validations:
                    - message: must be the key of a pod label
                      rule: '!format.qualifiedName().validate(self).hasValue()'
                  removes:
                    description: removes says which member goes first. Members are
                      ordered by their ordinals and then by their names.
                    enum:
                    - Highest
                    - Lowest
                    - Any
                    type: string
                required:
                - removes
                type: object
              selector:
                description: |-
                  selector picks member pods by their labels. An empty one selects the whole namespace. Where several policies
                  match, each field comes from the first that sets it: one with a selector before one without, and then the oldest.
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
              shards:
                description: |-
                  shards splits the members into shards, which hold different data. Each shard becomes a group of its own, whose quorum
                  is AnyCopy unless one is given.
                properties:
                  count:
                    description: count is the number of shards, if a member's shard
                      is its ordinal modulo that number.
                    format: int32
                    maximum: 50
                    minimum: 1
                    type: integer
                  label:
                    description: label is a pod label whose value names a member's
                      shard.
                    maxLength: 317
                    type: string
                    x-kubernetes-validations:
                    - message: must be the key of a pod label
                      rule: '!format.qualifiedName().validate(self).hasValue()'
                  ordinals:
                    description: ordinals lists the ordinals of each shard, as in
                      [[0, 4], [1, 5], [2, 3]].
                    items:
                      items:
                        format: int32
                        type: integer
                      maxItems: 9
                      minItems: 1
                      type: array
                    maxItems: 50
                    minItems: 1
                    type: array
                    x-kubernetes-list-type: atomic
                    x-kubernetes-validations:
                    - message: must have each ordinal in one shard, and none below
                        0
                      rule: self.all(a, a.all(n, n >= 0 && self.exists_one(b, n in
                        b)))
                  primaries:
                    description: |-
                      primaries makes a further group of each shard's first member, with this quorum. It is Majority for Redis Cluster, whose
                      masters vote on a failover.
                    enum:
                    - Majority
                    - AnyCopy
                    - Sharded
                    type: string
                type: object
                x-kubernetes-validations:
                - message: must have exactly one of label, count and ordinals
                  rule: '[has(self.label), has(self.count), has(self.ordinals)].exists_one(set,
                    set)'
              start:
                description: |-
                  start says how many members must fit before a new group is started: Quorum, All or Any. The default is Quorum for
                  a group with node-local volumes, and else Any.
                enum:
                - Quorum
                - All
                - Any
                type: string
              survive:
                description: |-
                  survive is one of the levels. The group must survive the loss of any one of its domains, so the cap on the members in
                  one domain is never relaxed, at this level or a narrower one. A member then waits for a domain that has no nodes yet.
                  Nodes without this label are refused. Without survive, Berth does the best that the cluster allows. None
                  asks for that in spite of defaultPolicy.
                maxLength: 317
                type: string
                x-kubernetes-validations:
                - message: must be the key of a node label, such as topology.kubernetes.io/zone
                  rule: '!format.qualifiedName().validate(self).hasValue()'
            type: object
            x-kubernetes-validations:
            - fieldPath: .survive
              message: must be topology.kubernetes.io/region, topology.kubernetes.io/zone,
                topology.kubernetes.io/rack, kubernetes.io/hostname or None, unless
                spec.levels lists it
              rule: '!has(self.survive) || has(self.levels) || self.survive in [''None'',
                ''topology.kubernetes.io/region'', ''topology.kubernetes.io/zone'',
                ''topology.kubernetes.io/rack'', ''kubernetes.io/hostname'']'
            - fieldPath: .moves.allow
              message: needs a spec.selector, since a policy for a whole namespace
                cannot know that each database there refills an empty member
              rule: self.?moves.allow.orValue('Never') == 'Never' || size(self.?selector.matchLabels.orValue({}))
                > 0 || size(self.?selector.matchExpressions.orValue([])) > 0
            - fieldPath: .copies
              message: cannot be set together with shards
              rule: '!has(self.shards) || !has(self.copies)'
            - fieldPath: .survive
              message: must be one of spec.levels, or None
              rule: '!has(self.survive) || self.survive == ''None'' || !has(self.levels)
                || self.survive in self.levels'
          status:
            description: status says how the groups that the policy governs stand.
              It is absent unless berth-controller runs.
            properties:
              atRisk:
                description: atRisk counts the groups that do not meet survive, or
                  that could survive more in another layout.
                format: int32
                type: integer
              conditions:
                description: |-
                  conditions are Active, which says whether the policy matches anything or is shadowed; Satisfied, which names the
                  groups at risk; Healthy, which names those that are not up; and DisruptionBudgets, if the policy asks for them.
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
              groups:
                description: groups is how many groups the policy governs. It is the
                  sum of safe, limited, unknown and atRisk.
                format: int32
                type: integer
              health:
                description: health counts the same groups by whether they serve now,
                  whatever their layout.
                properties:
                  degraded:
                    description: degraded counts the groups that serve, and lack a
                      copy.
                    format: int32
                    type: integer
                  down:
                    description: down counts the groups with too few ready copies
                      to serve.
                    format: int32
                    type: integer
                  starting:
                    description: starting counts the groups that do not serve yet,
                      because they are being built.
                    format: int32
                    type: integer
                  stopped:
                    description: stopped counts the groups that are shut down on purpose.
                    format: int32
                    type: integer
                  unknown:
                    description: unknown counts the groups of which too little can
                      be read to tell.
                    format: int32
                    type: integer
                  up:
                    description: up counts the groups whose copies are all ready.
                    format: int32
                    type: integer
                type: object
              limited:
                description: limited counts the groups that are not safe, but for
                  which nothing better is possible on this cluster at their size.
                format: int32
                type: integer
              observedGeneration:
                description: observedGeneration is the generation of the policy that
                  this status is about.
                format: int64
                type: integer
              safe:
                description: safe counts the groups that survive the loss of any node,
                  and of any one domain at each level that has several.
                format: int32
                type: integer
              unknown:
                description: unknown counts the groups that cannot be judged, because
                  a label, a size or a permission is missing.
                format: int32
                type: integer
            type: object
        type: object
    served: true
    storage: true
    subresources:
      status: {}

---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: berth-scheduler
  labels:
    app.kubernetes.io/name: berth
    app.kubernetes.io/component: scheduler
    app.kubernetes.io/version: "0.1.0"
rules:
  # What any scheduler watches.
  - apiGroups: [""]
    resources: [namespaces, nodes, persistentvolumeclaims, persistentvolumes, pods, replicationcontrollers, services]
    verbs: [list, watch]
  - apiGroups: [apps]
    resources: [replicasets, statefulsets]
    verbs: [list, watch]
  - apiGroups: [policy]
    resources: [poddisruptionbudgets]
    verbs: [list, watch]
  - apiGroups: [storage.k8s.io]
    resources: [csidrivers, csinodes, csistoragecapacities, storageclasses, volumeattachments]
    verbs: [list, watch]
  - apiGroups: [resource.k8s.io]
    resources: [deviceclasses, devicetaintrules, resourceclaims, resourceslices]
    verbs: [list, watch]
  # No namespace's seats may exceed its quota.
  - apiGroups: [""]
    resources: [resourcequotas]
    verbs: [list, watch]
  # Placing a pod, or saying why not.
  - apiGroups: [""]
    resources: [pods/binding]
    verbs: [create]
  - apiGroups: [""]
    resources: [pods/status]
    verbs: [patch]
  - apiGroups: [events.k8s.io]
    resources: [events]
    verbs: [create, patch]
  # Preemption.
  - apiGroups: [""]
    resources: [pods]
    verbs: [delete]
  # Kubernetes' own gangs, under the feature gates GenericWorkload and CompositePodGroup.
  - apiGroups: [scheduling.k8s.io]
    resources: [compositepodgroups, podgroups]
    verbs: [get, list, watch]
  - apiGroups: [scheduling.k8s.io]
    resources: [compositepodgroups/status, podgroups/status]
    verbs: [patch, update]
  # Binding volumes.
  - apiGroups: [""]
    resources: [persistentvolumeclaims, persistentvolumes]
    verbs: [update]
  - apiGroups: [""]
    resources: [persistentvolumeclaims]
    verbs: [get]
  # Allocating devices, for pods that claim them.
  - apiGroups: [resource.k8s.io]
    resources: [resourceclaims]
    verbs: [get, create, update, delete]
  - apiGroups: [resource.k8s.io]
    resources: [resourceclaims/binding, resourceclaims/status]
    verbs: [update, patch]
  - apiGroups: [""]
    resources: [pods/finalizers]
    verbs: [update]
  # Checking who a caller is, and what they may read.
  - apiGroups: [authentication.k8s.io]
    resources: [tokenreviews]
    verbs: [create]
  - apiGroups: [authorization.k8s.io]
    resources: [subjectaccessreviews]
    verbs: [create]
  # OpenKruise's and TiDB's StatefulSets.
  - apiGroups: [apps.kruise.io, apps.pingcap.com]
    resources: [statefulsets]
    verbs: [list, watch]
  # Which autoscaler there is, which zones it can add nodes in, and whether the controller passes requests on to it.
  - apiGroups: [karpenter.sh]
    resources: [nodepools]
    verbs: [list, watch]
  - apiGroups: [karpenter.k8s.aws]
    resources: [ec2nodeclasses]
    verbs: [list, watch]
  - apiGroups: [eks.amazonaws.com]
    resources: [nodeclasses]
    verbs: [list, watch]
  - apiGroups: [""]
    resources: [configmaps]
    resourceNames: [cluster-autoscaler-status]
    verbs: [list, watch]
  - apiGroups: [coordination.k8s.io]
    resources: [leases]
    resourceNames: [cluster-autoscaler, berth-node-requests]
    verbs: [list, watch]
  # What a group asks for.
  - apiGroups: [berth.dev]
    resources: [placementpolicies]
    verbs: [list, watch]
  - apiGroups: [scheduling.x-k8s.io]
    resources: [podgroups]
    verbs: [list, watch]
  # The operators' resources that declare how many members a database has, and needs.
  - apiGroups: [acid.zalan.do]
    resources: [postgresqls]
    verbs: [list, watch]
  - apiGroups: [clickhouse-keeper.altinity.com]
    resources: [clickhousekeeperinstallations]
    verbs: [list, watch]
  - apiGroups: [clickhouse.altinity.com]
    resources: [clickhouseinstallations]
    verbs: [list, watch]
  - apiGroups: [clickhouse.com]
    resources: [clickhouseclusters, keeperclusters]
    verbs: [list, watch]
  - apiGroups: [core.pingcap.com]
    resources: [pdgroups, tikvgroups]
    verbs: [list, watch]
  - apiGroups: [berth.dev]
    resources: [postgresclusters]
    verbs: [list, watch]
  - apiGroups: [elasticsearch.k8s.elastic.co]
    resources: [elasticsearches]
    verbs: [list, watch]
  - apiGroups: [k8s.mariadb.com]
    resources: [mariadbs]
    verbs: [list, watch]
  - apiGroups: [kafka.strimzi.io]
    resources: [kafkanodepools]
    verbs: [list, watch]
  - apiGroups: [pingcap.com]
    resources: [tidbclusters]
    verbs: [list, watch]
  - apiGroups: [planetscale.com]
    resources: [etcdlockservers, vitessshards]
    verbs: [list, watch]
  - apiGroups: [postgres-operator.crunchydata.com]
    resources: [postgresclusters]
    verbs: [list, watch]
  - apiGroups: [postgresql.cnpg.io]
    resources: [clusters]
    verbs: [list, watch]
  - apiGroups: [psmdb.percona.com]
    resources: [perconaservermongodbs]
    verbs: [list, watch]
  - apiGroups: [valkey.io]
    resources: [valkeyclusters]
    verbs: [list, watch]
  - apiGroups: [workloads.kubeblocks.io]
    resources: [instancesets]
    verbs: [list, watch]

---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: berth-controller
  labels:
    app.kubernetes.io/name: berth
    app.kubernetes.io/component: controller
    app.kubernetes.io/version: "0.1.0"
rules:
  - apiGroups: [""]
    resources: [nodes, persistentvolumeclaims, persistentvolumes, pods, resourcequotas]
    verbs: [list, watch]
  - apiGroups: ["apps"]
    resources: [statefulsets]
    verbs: [list, watch]
  - apiGroups: ["berth.dev"]
    resources: [placementpolicies/status]
    verbs: [update]
  - apiGroups: ["coordination.k8s.io"]
    resources: [leases]
    resourceNames: [kube-scheduler]
    verbs: [get]
  - apiGroups: ["events.k8s.io"]
    resources: [events]
    verbs: [create, patch]
  - apiGroups: ["policy"]
    resources: [poddisruptionbudgets]
    verbs: [create, delete, list, update, watch]
  - apiGroups: ["storage.k8s.io"]
    resources: [csidrivers, csinodes, csistoragecapacities, storageclasses]
    verbs: [list, watch]
  - apiGroups: [""]
    resources: [nodes, pods/status]
    verbs: [patch]
  # Checking who a caller is, and what they may read.
  - apiGroups: [authentication.k8s.io]
    resources: [tokenreviews]
    verbs: [create]
  - apiGroups: [authorization.k8s.io]
    resources: [subjectaccessreviews]
    verbs: [create]
  # OpenKruise's and TiDB's StatefulSets.
  - apiGroups: [apps.kruise.io, apps.pingcap.com]
    resources: [statefulsets]
    verbs: [list, watch]
  # Which autoscaler there is, which zones it can add nodes in, and whether the controller passes requests on to it.
  - apiGroups: [karpenter.sh]
    resources: [nodepools]
    verbs: [list, watch]
  - apiGroups: [karpenter.k8s.aws]
    resources: [ec2nodeclasses]
    verbs: [list, watch]
  - apiGroups: [eks.amazonaws.com]
    resources: [nodeclasses]
    verbs: [list, watch]
  - apiGroups: [""]
    resources: [configmaps]
    resourceNames: [cluster-autoscaler-status]
    verbs: [list, watch]
  - apiGroups: [coordination.k8s.io]
    resources: [leases]
    resourceNames: [cluster-autoscaler, berth-node-requests]
    verbs: [list, watch]
  # What a group asks for.
  - apiGroups: [berth.dev]
    resources: [placementpolicies]
    verbs: [list, watch]
  - apiGroups: [scheduling.x-k8s.io]
    resources: [podgroups]
    verbs: [list, watch]
  # The operators' resources that declare how many members a database has, and needs.
  - apiGroups: [acid.zalan.do]
    resources: [postgresqls]
    verbs: [list, watch]
  - apiGroups: [clickhouse-keeper.altinity.com]
    resources: [clickhousekeeperinstallations]
    verbs: [list, watch]
  - apiGroups: [clickhouse.altinity.com]
    resources: [clickhouseinstallations]
    verbs: [list, watch]
  - apiGroups: [clickhouse.com]
    resources: [clickhouseclusters, keeperclusters]
    verbs: [list, watch]
  - apiGroups: [core.pingcap.com]
    resources: [pdgroups, tikvgroups]
    verbs: [list, watch]
  - apiGroups: [berth.dev]
    resources: [postgresclusters]
    verbs: [list, watch]
  - apiGroups: [elasticsearch.k8s.elastic.co]
    resources: [elasticsearches]
    verbs: [list, watch]
  - apiGroups: [k8s.mariadb.com]
    resources: [mariadbs]
    verbs: [list, watch]
  - apiGroups: [kafka.strimzi.io]
    resources: [kafkanodepools]
    verbs: [list, watch]
  - apiGroups: [pingcap.com]
    resources: [tidbclusters]
    verbs: [list, watch]
  - apiGroups: [planetscale.com]
    resources: [etcdlockservers, vitessshards]
    verbs: [list, watch]
  - apiGroups: [postgres-operator.crunchydata.com]
    resources: [postgresclusters]
    verbs: [list, watch]
  - apiGroups: [postgresql.cnpg.io]
    resources: [clusters]
    verbs: [list, watch]
  - apiGroups: [psmdb.percona.com]
    resources: [perconaservermongodbs]
    verbs: [list, watch]
  - apiGroups: [valkey.io]
    resources: [valkeyclusters]
    verbs: [list, watch]
  - apiGroups: [workloads.kubeblocks.io]
    resources: [instancesets]
    verbs: [list, watch]

---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: berth-scheduler
  labels:
    app.kubernetes.io/name: berth
    app.kubernetes.io/component: scheduler
    app.kubernetes.io/version: "0.1.0"
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: berth-scheduler}
subjects:
  - {kind: ServiceAccount, name: berth-scheduler, namespace: "berth-system"}

---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: berth-controller
  labels:
    app.kubernetes.io/name: berth
    app.kubernetes.io/component: controller
    app.kubernetes.io/version: "0.1.0"
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: berth-controller}
subjects:
  - {kind: ServiceAccount, name: berth-controller, namespace: "berth-system"}

---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: berth-controller
  labels:
    app.kubernetes.io/name: berth
    app.kubernetes.io/component: controller
    app.kubernetes.io/version: "0.1.0"
  namespace: "berth-system"
rules:
  - apiGroups: [""]
    resources: [configmaps]
    resourceNames: [berth-scheduler]
    verbs: [get]
  - apiGroups: [""]
    resources: [pods]
    verbs: [create, delete, patch]
  - apiGroups: [""]
    resources: [pods/status]
    verbs: [patch]
  - apiGroups: ["apps"]
    resources: [deployments]
    resourceNames: [berth-controller]
    verbs: [get]
  - apiGroups: ["coordination.k8s.io"]
    resources: [leases]
    verbs: [create]
  - apiGroups: ["coordination.k8s.io"]
    resources: [leases]
    resourceNames: [berth-controller]
    verbs: [get, update]
  - apiGroups: ["coordination.k8s.io"]
    resources: [leases]
    resourceNames: [berth-node-requests]
    verbs: [patch]
  - apiGroups: ["coordination.k8s.io"]
    resources: [leases]
    resourceNames: [berth-placeholders]
    verbs: [patch]

---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: berth-scheduler
  namespace: "berth-system"
  labels:
    app.kubernetes.io/name: berth
    app.kubernetes.io/component: scheduler
    app.kubernetes.io/version: "0.1.0"
rules:
  # RBAC cannot limit a create to one name.
  - apiGroups: [coordination.k8s.io]
    resources: [leases]
    verbs: [create]
  - apiGroups: [coordination.k8s.io]
    resources: [leases]
    resourceNames: [berth]
    verbs: [get, update]
  # Whether a controller makes placeholders.
  - apiGroups: [coordination.k8s.io]
    resources: [leases]
    resourceNames: [berth-placeholders]
    verbs: [get]
  # Leader election reports through the older events API.
  - apiGroups: [""]
    resources: [events]
    verbs: [create, patch]

---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: berth-controller
  labels:
    app.kubernetes.io/name: berth
    app.kubernetes.io/component: controller
    app.kubernetes.io/version: "0.1.0"
  namespace: "berth-system"
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: berth-controller}
subjects:
  - {kind: ServiceAccount, name: berth-controller, namespace: "berth-system"}

---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: berth-scheduler
  namespace: "berth-system"
  labels:
    app.kubernetes.io/name: berth
    app.kubernetes.io/component: scheduler
    app.kubernetes.io/version: "0.1.0"
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: berth-scheduler}
subjects:
  - {kind: ServiceAccount, name: berth-scheduler, namespace: "berth-system"}

---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: berth-controller
  labels:
    app.kubernetes.io/name: berth
    app.kubernetes.io/component: controller
    app.kubernetes.io/version: "0.1.0"
  namespace: "berth-system"
spec:
  replicas: 2
  strategy:
    rollingUpdate: {maxSurge: 1, maxUnavailable: 0}
  selector:
    matchLabels:
      app.kubernetes.io/name: berth
      app.kubernetes.io/component: controller
  template:
    metadata:
      labels:
        app.kubernetes.io/component: controller
        app.kubernetes.io/name: berth
        app.kubernetes.io/version: 0.1.0
      annotations:
        # It reads the scheduler's configuration at start.
        checksum/config: "5c1d7c74b34c27846c6ccdd703cd3af7ec375c86c7947b2e8faf6214c7983965"
    spec:
      # Berth must not need itself in order to start.
      schedulerName: default-scheduler
      serviceAccountName: berth-controller
      priorityClassName: "system-cluster-critical"
      securityContext:
        runAsNonRoot: true
        seccompProfile: {type: RuntimeDefault}
      # Preferences, so that both replicas run on one node or in the zones that an outage leaves.
      topologySpreadConstraints:
        - topologyKey: topology.kubernetes.io/zone
          maxSkew: 1
          whenUnsatisfiable: ScheduleAnyway
          matchLabelKeys: [pod-template-hash]
          labelSelector:
            matchLabels:
              app.kubernetes.io/name: berth
              app.kubernetes.io/component: controller
        - topologyKey: kubernetes.io/hostname
          maxSkew: 1
          whenUnsatisfiable: ScheduleAnyway
          matchLabelKeys: [pod-template-hash]
          labelSelector:
            matchLabels:
              app.kubernetes.io/name: berth
              app.kubernetes.io/component: controller
      nodeSelector:
        kubernetes.io/os: linux
      containers:
        - name: controller
          image: "localhost/berth:0.1.0"
          imagePullPolicy: IfNotPresent
          command: [/berth-controller]
          args:
            - --namespace=berth-system
            - --autoscaler=Auto
            - --health-probe-bind-address=:8081
            - --metrics-bind-address=:8443
          ports:
            - {name: health, containerPort: 8081}
            - {name: metrics, containerPort: 8443}
          livenessProbe:
            httpGet: {path: /healthz, port: health}
            timeoutSeconds: 10
            failureThreshold: 6
          readinessProbe:
            httpGet: {path: /readyz, port: health}
            periodSeconds: 5
            timeoutSeconds: 5
          resources:
            requests:
              cpu: 50m
              memory: 128Mi
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}

---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: berth-scheduler
  namespace: "berth-system"
  labels:
    app.kubernetes.io/name: berth
    app.kubernetes.io/component: scheduler
    app.kubernetes.io/version: "0.1.0"
spec:
  replicas: 2
  # A replica that cannot become ready, with a bad configuration or image, replaces none that works.
  strategy:
    rollingUpdate: {maxSurge: 1, maxUnavailable: 0}
  selector:
    matchLabels:
      app.kubernetes.io/name: berth
      app.kubernetes.io/component: scheduler
  template:
    metadata:
      labels:
        app.kubernetes.io/component: scheduler
        app.kubernetes.io/name: berth
        app.kubernetes.io/version: 0.1.0
      annotations:
        checksum/config: "5c1d7c74b34c27846c6ccdd703cd3af7ec375c86c7947b2e8faf6214c7983965"
    spec:
      # Berth must not need itself in order to start.
      schedulerName: default-scheduler
      serviceAccountName: berth-scheduler
      priorityClassName: "system-cluster-critical"
      securityContext:
        runAsNonRoot: true
        seccompProfile: {type: RuntimeDefault}
      # Preferences, so that both replicas run on one node or in the zones that an outage leaves.
      topologySpreadConstraints:
        - topologyKey: topology.kubernetes.io/zone
          maxSkew: 1
          whenUnsatisfiable: ScheduleAnyway
          matchLabelKeys: [pod-template-hash]
          labelSelector:
            matchLabels:
              app.kubernetes.io/name: berth
              app.kubernetes.io/component: scheduler
        - topologyKey: kubernetes.io/hostname
          maxSkew: 1
          whenUnsatisfiable: ScheduleAnyway
          matchLabelKeys: [pod-template-hash]
          labelSelector:
            matchLabels:
              app.kubernetes.io/name: berth
              app.kubernetes.io/component: scheduler
      nodeSelector:
        kubernetes.io/os: linux
      containers:
        - name: scheduler
          image: "localhost/berth:0.1.0"
          imagePullPolicy: IfNotPresent
          args:
            - --config=/etc/berth/config.yaml
            # Scrapers present tokens, so Berth need not read the client CA from kube-system.
            - --authentication-skip-lookup=true
          ports:
            - {name: https, containerPort: 10259}
          startupProbe:
            httpGet: {path: /livez, port: https, scheme: HTTPS}
            periodSeconds: 5
            failureThreshold: 60
          livenessProbe:
            httpGet: {path: /livez, port: https, scheme: HTTPS}
            timeoutSeconds: 10
            failureThreshold: 6
          readinessProbe:
            httpGet: {path: /readyz, port: https, scheme: HTTPS}
            periodSeconds: 5
            timeoutSeconds: 5
          resources:
            requests:
              cpu: 100m
              memory: 256Mi
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
          volumeMounts:
            - {name: config, mountPath: /etc/berth, readOnly: true}
      volumes:
        - name: config
          configMap: {name: berth-scheduler}

---
apiVersion: flowcontrol.apiserver.k8s.io/v1
kind: FlowSchema
metadata:
  name: berth-leader-election
  labels:
    app.kubernetes.io/name: berth
    app.kubernetes.io/component: scheduler
    app.kubernetes.io/version: "0.1.0"
spec:
  priorityLevelConfiguration: {name: leader-election}
  matchingPrecedence: 200
  distinguisherMethod: {type: ByUser}
  rules:
    - subjects:
        - kind: ServiceAccount
          serviceAccount: {name: berth-scheduler, namespace: "berth-system"}
        - kind: ServiceAccount
          serviceAccount: {name: berth-controller, namespace: "berth-system"}
      resourceRules:
        - apiGroups: [coordination.k8s.io]
          resources: [leases]
          verbs: [get, create, update, patch]
          namespaces: ["berth-system"]
