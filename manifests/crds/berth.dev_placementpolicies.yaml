---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  annotations:
    controller-gen.kubebuilder.io/version: v0.23.0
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
