---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  annotations:
    controller-gen.kubebuilder.io/version: v0.23.0
  name: servicescaffolds.berth.dev
spec:
  group: berth.dev
  names:
    kind: ServiceScaffold
    listKind: ServiceScaffoldList
    plural: servicescaffolds
    shortNames:
    - scaffold
    - scaffolds
    singular: servicescaffold
  scope: Cluster
  versions:
  - additionalPrinterColumns:
    - jsonPath: .spec.team
      name: Team
      type: string
    - jsonPath: .status.conditions[?(@.type=="Ready")].status
      name: Ready
      type: string
    - jsonPath: .status.conditions[?(@.type=="Ready")].reason
      name: Status
      type: string
    - jsonPath: .status.conditions[?(@.type=="Ready")].message
      name: Message
      priority: 1
      type: string
    - jsonPath: .metadata.creationTimestamp
      name: Age
      type: date
    name: v1alpha1
    schema:
      openAPIV3Schema:
        description: |-
          ServiceScaffold has berth-operator keep a namespace of the same name, with a quota, default requests, network policies, a
          PlacementPolicy and an entry in a catalog. Deleting it removes only that entry.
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
            description: spec says whose the namespace is, and how its parts differ
              from the defaults. team is enough.
            properties:
              adopt:
                description: |-
                  adopt allows taking over a namespace that exists already. The quota and the network policies then apply at once to what
                  runs there. An add-on's namespace, such as one whose name ends in -system, is not adopted. One with NetworkPolicies of its
                  own is adopted only once network.enabled is set.
                type: boolean
              catalog:
                description: catalog is about the entry in the catalog, which is a
                  Component in Backstage's format.
                properties:
                  description:
                    description: description is up to 1,024 characters about the service.
                    maxLength: 1024
                    type: string
                  enabled:
                    description: enabled is true unless it is set. false removes this
                      part.
                    type: boolean
                  lifecycle:
                    description: lifecycle is the Component's. The default is production.
                    maxLength: 63
                    type: string
                    x-kubernetes-validations:
                    - message: 'must be a name such as payments or data-platform:
                        letters and digits, with dashes, dots or underscores between
                        them'
                      rule: self.matches('^[A-Za-z0-9]([-A-Za-z0-9_.]*[A-Za-z0-9])?$')
                  system:
                    description: system is the System in Backstage that the Component
                      is part of, if any.
                    maxLength: 63
                    type: string
                    x-kubernetes-validations:
                    - message: 'must be a name such as payments or data-platform:
                        letters and digits, with dashes, dots or underscores between
                        them'
                      rule: self.matches('^[A-Za-z0-9]([-A-Za-z0-9_.]*[A-Za-z0-9])?$')
                  type:
                    description: type is the Component's. The default is service.
                    maxLength: 63
                    type: string
                    x-kubernetes-validations:
                    - message: 'must be a name such as payments or data-platform:
                        letters and digits, with dashes, dots or underscores between
                        them'
                      rule: self.matches('^[A-Za-z0-9]([-A-Za-z0-9_.]*[A-Za-z0-9])?$')
                type: object
              limitRange:
                description: limitRange is about the LimitRange.
                properties:
                  defaultLimits:
                    description: |-
                      defaultLimits are given to a container that has none. There are none unless they are set, since a database that meets
                      a memory limit is killed.
                    properties:
                      cpu:
                        anyOf:
                        - type: integer
                        - type: string
                        description: cpu is in cores, such as 2 or 500m. Put a fraction
                          in quotes.
                        maxLength: 24
                        pattern: ^(\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))(([KMGTPE]i)|[numkMGTPE]|([eE](\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))))?$
                        x-kubernetes-int-or-string: true
                        x-kubernetes-validations:
                        - message: 'must be a quantity such as 4, 500m or 100Gi: not
                            negative, no finer than 1m, and below 1000P'
                          rule: 'type(self) == int ? self >= 0 : self.matches(''^([0-9]{1,15}m|[0-9]{1,18}([.][0-9]{1,3})?(k|Ki|[MGTP]i?)?)$'')
                            && quantity(self).isLessThan(quantity(''1E''))'
                      memory:
                        anyOf:
                        - type: integer
                        - type: string
                        description: memory is in bytes, such as 1Gi.
                        maxLength: 24
                        pattern: ^(\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))(([KMGTPE]i)|[numkMGTPE]|([eE](\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))))?$
                        x-kubernetes-int-or-string: true
                        x-kubernetes-validations:
                        - message: is in bytes, and m means thousandths; write it
                            as in 512Mi or 1.5Gi
                          rule: type(self) == int || !self.matches('(m|[.][0-9]+)$')
                        - message: 'must be a quantity such as 4, 500m or 100Gi: not
                            negative, no finer than 1m, and below 1000P'
                          rule: 'type(self) == int ? self >= 0 : self.matches(''^([0-9]{1,15}m|[0-9]{1,18}([.][0-9]{1,3})?(k|Ki|[MGTP]i?)?)$'')
                            && quantity(self).isLessThan(quantity(''1E''))'
                    type: object
                  defaultRequests:
                    description: |-
                      defaultRequests are given to a container that has none, which the quota would refuse. The defaults are cpu 100m and
                      memory 128Mi, or the default limit if that is less.
                    properties:
                      cpu:
                        anyOf:
                        - type: integer
                        - type: string
                        description: cpu is in cores, such as 2 or 500m. Put a fraction
                          in quotes.
                        maxLength: 24
                        pattern: ^(\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))(([KMGTPE]i)|[numkMGTPE]|([eE](\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))))?$
                        x-kubernetes-int-or-string: true
                        x-kubernetes-validations:
                        - message: 'must be a quantity such as 4, 500m or 100Gi: not
                            negative, no finer than 1m, and below 1000P'
                          rule: 'type(self) == int ? self >= 0 : self.matches(''^([0-9]{1,15}m|[0-9]{1,18}([.][0-9]{1,3})?(k|Ki|[MGTP]i?)?)$'')
                            && quantity(self).isLessThan(quantity(''1E''))'
                      memory:
                        anyOf:
                        - type: integer
                        - type: string
                        description: memory is in bytes, such as 1Gi.
                        maxLength: 24
                        pattern: ^(\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))(([KMGTPE]i)|[numkMGTPE]|([eE](\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))))?$
                        x-kubernetes-int-or-string: true
                        x-kubernetes-validations:
                        - message: is in bytes, and m means thousandths; write it
                            as in 512Mi or 1.5Gi
                          rule: type(self) == int || !self.matches('(m|[.][0-9]+)$')
                        - message: 'must be a quantity such as 4, 500m or 100Gi: not
                            negative, no finer than 1m, and below 1000P'
                          rule: 'type(self) == int ? self >= 0 : self.matches(''^([0-9]{1,15}m|[0-9]{1,18}([.][0-9]{1,3})?(k|Ki|[MGTP]i?)?)$'')
                            && quantity(self).isLessThan(quantity(''1E''))'
                    type: object
                  enabled:
                    description: enabled is true unless it is set. false removes this
                      part.
                    type: boolean
                  maxClaim:
                    anyOf:
                    - type: integer
                    - type: string
                    description: maxClaim is the most storage that one claim may ask
                      for. Without it, only the quota bounds that.
                    maxLength: 24
                    pattern: ^(\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))(([KMGTPE]i)|[numkMGTPE]|([eE](\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))))?$
                    x-kubernetes-int-or-string: true
                    x-kubernetes-validations:
                    - message: is in bytes, and m means thousandths; write it as in
                        512Mi or 1.5Gi
                      rule: type(self) == int || !self.matches('(m|[.][0-9]+)$')
                    - message: 'must be a quantity such as 4, 500m or 100Gi: not negative,
                        no finer than 1m, and below 1000P'
                      rule: 'type(self) == int ? self >= 0 : self.matches(''^([0-9]{1,15}m|[0-9]{1,18}([.][0-9]{1,3})?(k|Ki|[MGTP]i?)?)$'')
                        && quantity(self).isLessThan(quantity(''1E''))'
                type: object
                x-kubernetes-validations:
                - fieldPath: .defaultRequests.cpu
                  message: must not be above spec.limitRange.defaultLimits.cpu
                  rule: '!self.?defaultRequests.?cpu.hasValue() || !self.?defaultLimits.?cpu.hasValue()
                    || !isQuantity(string(self.defaultRequests.cpu)) || !isQuantity(string(self.defaultLimits.cpu))
                    || !quantity(string(self.defaultRequests.cpu)).isGreaterThan(quantity(string(self.defaultLimits.cpu)))'
                - fieldPath: .defaultRequests.memory
                  message: must not be above spec.limitRange.defaultLimits.memory
                  rule: '!self.?defaultRequests.?memory.hasValue() || !self.?defaultLimits.?memory.hasValue()
                    || !isQuantity(string(self.defaultRequests.memory)) || !isQuantity(string(self.defaultLimits.memory))
                    || !quantity(string(self.defaultRequests.memory)).isGreaterThan(quantity(string(self.defaultLimits.memory)))'
              namespace:
                description: namespace is about the Namespace object.
                properties:
                  labels:
                    additionalProperties:
                      description: LabelValue is the value of a label.
                      maxLength: 63
                      pattern: ^([A-Za-z0-9]([-A-Za-z0-9_.]*[A-Za-z0-9])?)?$
                      type: string
                    description: labels are up to 64 more, such as pod-security.kubernetes.io/enforce.
                    maxProperties: 64
                    type: object
                    x-kubernetes-validations:
                    - message: each key must be the key of a label, such as example.com/cost-centre,
                        with no spaces
                      rule: self.all(key, !format.qualifiedName().validate(key).hasValue())
                    - message: must not have kubernetes.io/metadata.name or a key
                        of berth.dev; use spec.team and spec.namespace.schedule
                      rule: self.all(key, !key.startsWith('berth.dev/') && key !=
                        'kubernetes.io/metadata.name')
                  schedule:
                    description: |-
                      schedule is true unless it is set. The namespace then has the label berth.dev/schedule=enabled, with which the
                      controller's webhook hands its databases to Berth.
                    type: boolean
                type: object
              network:
                description: network is about the NetworkPolicies. They admit traffic
                  from the namespace itself, from Berth's, and from no other.
                properties:
                  allowFrom:
                    description: allowFrom are up to 256 more namespaces, whose pods
                      may reach every pod of this one.
                    items:
                      description: NamespaceName is the name of a namespace.
                      maxLength: 63
                      type: string
                      x-kubernetes-validations:
                      - message: must be the name of one namespace, in lower-case
                          letters, digits and dashes
                        rule: '!format.dns1123Label().validate(self).hasValue()'
                    maxItems: 256
                    type: array
                    x-kubernetes-list-type: atomic
                  enabled:
                    description: enabled is true unless it is set. false removes this
                      part.
                    type: boolean
                type: object
              placement:
                description: placement is about the PlacementPolicy, which selects
                  the whole namespace. Here disruptionBudget is true unless it is
                  set.
                properties:
                  disruptionBudget:
                    description: |-
                      disruptionBudget makes berth-controller keep a PodDisruptionBudget for each group, with minAvailable at the quorum
                      of its declared size. It makes none where another budget covers the pods, or where one would block every drain. The
                      condition DisruptionBudgets then says why. false turns off a budget that defaultPolicy asks for.
                    type: boolean
                  enabled:
                    description: enabled is true unless it is set. false removes this
                      part.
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
                    spec.placement.levels lists it
                  rule: '!has(self.survive) || has(self.levels) || self.survive in
                    [''None'', ''topology.kubernetes.io/region'', ''topology.kubernetes.io/zone'',
                    ''topology.kubernetes.io/rack'', ''kubernetes.io/hostname'']'
                - fieldPath: .survive
                  message: must be one of spec.levels, or None
                  rule: '!has(self.survive) || self.survive == ''None'' || !has(self.levels)
                    || self.survive in self.levels'
              quota:
                description: quota is about the ResourceQuota.
                properties:
                  enabled:
                    description: enabled is true unless it is set. false removes this
                      part.
                    type: boolean
                  hard:
                    additionalProperties:
                      anyOf:
                      - type: integer
                      - type: string
                      description: |-
                        Amount is a quantity that is not negative. It is a type of its own since the usual schema of a quantity admits text that
                        Go cannot read, and one stored object with that would stop the watch of all the others. It also admits what the API server
                        would not store as it is: less than a thousandth, and more than 64 bits hold.
                      maxLength: 24
                      pattern: ^(\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))(([KMGTPE]i)|[numkMGTPE]|([eE](\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))))?$
                      x-kubernetes-int-or-string: true
                      x-kubernetes-validations:
                      - message: 'must be a quantity such as 4, 500m or 100Gi: not
                          negative, no finer than 1m, and below 1000P'
                        rule: 'type(self) == int ? self >= 0 : self.matches(''^([0-9]{1,15}m|[0-9]{1,18}([.][0-9]{1,3})?(k|Ki|[MGTP]i?)?)$'')
                          && quantity(self).isLessThan(quantity(''1E''))'
                    description: |-
                      hard has up to 64 limits, by the names that a ResourceQuota uses. Each replaces one default or adds to them. The
                      defaults are requests.cpu 32, requests.memory 128Gi, requests.storage 1Ti, persistentvolumeclaims 50 and pods 100.
                      Put a fraction in quotes, or write it as 500m. A quota on limits refuses a container that has none, unless
                      limitRange.defaultLimits gives it one.
                    maxProperties: 64
                    type: object
                    x-kubernetes-validations:
                    - message: 'each key must be one that a ResourceQuota knows, in
                        full: requests.cpu, requests.memory, requests.storage, limits.memory,
                        pods, count/jobs.batch and so on'
                      rule: self.all(key, !format.qualifiedName().validate(key).hasValue()
                        && (key.contains('/') || key.matches('^((requests|limits)[.](cpu|memory|ephemeral-storage)|requests[.]storage|requests[.]hugepages-.+|pods|services([.]nodeports|[.]loadbalancers)?|secrets|configmaps|persistentvolumeclaims|replicationcontrollers|resourcequotas)$')))
                    - message: only CPU comes in fractions, and m means thousandths;
                        write memory and storage as in 512Mi, and a count as a whole
                        number
                      rule: self.all(key, key.endsWith('.cpu') || type(self[key])
                        == int || !self[key].matches('(m|[.][0-9]+)$'))
                type: object
              team:
                description: team owns the namespace. It is the value of the namespace's
                  label berth.dev/team, and the owner in the catalog.
                maxLength: 63
                type: string
                x-kubernetes-validations:
                - message: 'must be a name such as payments or data-platform: letters
                    and digits, with dashes, dots or underscores between them'
                  rule: self.matches('^[A-Za-z0-9]([-A-Za-z0-9_.]*[A-Za-z0-9])?$')
            required:
            - team
            type: object
          status:
            description: status says whether the parts are in place. It is absent
              unless berth-operator runs.
            properties:
              conditions:
                description: conditions has Ready, which says that every part is in
                  place, or else which is not and why.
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
              namespaceUID:
                description: |-
                  namespaceUID is that of the namespace which the scaffold has made or adopted. By it, the scaffold knows a namespace that
                  has lost its labels.
                type: string
              observedGeneration:
                description: observedGeneration is the generation of the spec that
                  this status is about.
                format: int64
                type: integer
            type: object
        required:
        - spec
        type: object
        x-kubernetes-validations:
        - message: metadata.name becomes the namespace's, so it must have up to 63
            lower-case letters, digits and dashes, and no dot
          rule: size(self.metadata.name) <= 63 && !self.metadata.name.contains('.')
        - message: metadata.name is that of a system namespace, which a scaffold never
            manages; choose another
          rule: '!self.metadata.name.matches(''^(default|berth-system|openshift|(kube|openshift)-.*)$'')'
    served: true
    storage: true
    subresources:
      status: {}
