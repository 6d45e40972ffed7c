---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  annotations:
    controller-gen.kubebuilder.io/version: v0.23.0
  name: postgresclusters.berth.dev
spec:
  group: berth.dev
  names:
    categories:
    - berth
    kind: PostgresCluster
    listKind: PostgresClusterList
    plural: postgresclusters
    shortNames:
    - bpg
    singular: postgrescluster
  scope: Namespaced
  versions:
  - additionalPrinterColumns:
    - jsonPath: .spec.version
      name: Version
      type: string
    - jsonPath: .status.phase
      name: Phase
      type: string
    - jsonPath: .status.primary
      name: Primary
      type: string
    - jsonPath: .status.readyInstances
      name: Ready
      type: integer
    - jsonPath: .spec.instances
      name: Instances
      type: integer
    - jsonPath: .status.message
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
          PostgresCluster has berth-operator run a PostgreSQL whose instances Berth places, and which fails over by itself. Deleting
          it keeps the claims and the Secrets, and applying it again finds its data.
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
            description: spec describes the database. version, instances and storageGB
              are enough.
            properties:
              database:
                description: database is the name of the application's database. The
                  default is app. It cannot be changed.
                maxLength: 63
                type: string
                x-kubernetes-validations:
                - message: must have 1 to 63 bytes, and no line break or other control
                    character
                  rule: self.matches('^[^[:cntrl:]]+$') && size(bytes(self)) <= 63
                - message: is a name that PostgreSQL or Berth has reserved; choose
                    another
                  rule: '!self.matches(''^(postgres|template[01]|public|none|berth-replication|pg_.*)$'')'
              image:
                description: image has PostgreSQL and Patroni. The default is the
                  operator's, which make image-postgres builds.
                maxLength: 512
                type: string
                x-kubernetes-validations:
                - message: must be the name of an image, with no spaces
                  rule: self.matches('^[!-~]+$')
              imagePullSecrets:
                description: imagePullSecrets are for that image, and for Berth's
                  own.
                items:
                  description: |-
                    LocalObjectReference contains enough information to let you locate the
                    referenced object inside the same namespace.
                  properties:
                    name:
                      default: ""
                      description: |-
                        Name of the referent.
                        This field is effectively required, but due to backwards compatibility is
                        allowed to be empty. Instances of this type with an empty value here are
                        almost certainly wrong.
                        More info: https://kubernetes.io/docs/concepts/overview/working-with-objects/names/#names
                      type: string
                  type: object
                  x-kubernetes-map-type: atomic
                maxItems: 16
                type: array
                x-kubernetes-list-type: atomic
              instances:
                description: |-
                  instances is the number of servers, from 1 to 9. One is the primary, and the others are its standbys. It takes three to
                  survive the loss of a zone.
                format: int32
                type: integer
                x-kubernetes-validations:
                - message: must be from 1 to 9; to stop a database and keep its data,
                    delete the PostgresCluster
                  rule: self >= 1 && self <= 9
              moves:
                description: moves is as in a PlacementPolicy, but here allow is ReplaceLost
                  unless it is set.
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
              nodeSelector:
                additionalProperties:
                  description: LabelValue is the value of a label.
                  maxLength: 63
                  pattern: ^([A-Za-z0-9]([-A-Za-z0-9_.]*[A-Za-z0-9])?)?$
                  type: string
                description: nodeSelector is that of the pods.
                maxProperties: 64
                type: object
                x-kubernetes-validations:
                - message: each key must be the key of a node label, with no spaces
                  rule: self.all(key, !format.qualifiedName().validate(key).hasValue())
              owner:
                description: owner is the name of the role that owns it, which is
                  no superuser. The default is app. It cannot be changed.
                maxLength: 63
                type: string
                x-kubernetes-validations:
                - message: must have 1 to 63 bytes, and no line break or other control
                    character
                  rule: self.matches('^[^[:cntrl:]]+$') && size(bytes(self)) <= 63
                - message: is a name that PostgreSQL or Berth has reserved; choose
                    another
                  rule: '!self.matches(''^(postgres|template[01]|public|none|berth-replication|pg_.*)$'')'
              parameters:
                additionalProperties:
                  anyOf:
                  - type: integer
                  - type: string
                  description: ParameterValue is a whole number or text.
                  maxLength: 1024
                  x-kubernetes-int-or-string: true
                  x-kubernetes-validations:
                  - message: must be text on one line, or a whole number of 32 bits;
                      put a larger one in quotes
                    rule: 'type(self) == int ? self >= -2147483648 && self <= 2147483647
                      : !self.matches(r''\pC'')'
                description: |-
                  parameters are up to 128 settings of PostgreSQL, by their names in lower case. They come before those that follow the
                  resources. Put on, off and fractions in quotes.
                maxProperties: 128
                type: object
                x-kubernetes-validations:
                - message: each key must be the name of a parameter in lower case,
                    such as work_mem or pg_stat_statements.track
                  rule: self.all(key, size(key) <= 127 && key.matches('^[a-z_][a-z0-9_.]*$'))
                - message: must leave TLS, replication, recovery, archiving, fsync
                    and full_page_writes to Berth, since commits could be lost otherwise
                  rule: self.all(key, !key.matches('^(ssl|ssl_(ca|cert|key)_file|synchronous_standby_names|fsync|full_page_writes|wal_log_hints|hot_standby|primary_.*|promote_trigger_file|recovery_(target.*|end_command|min_apply_delay)|restore_command|archive_(mode|command|library|cleanup_command))$'))
                - message: must leave addresses, files and password_encryption to
                    Berth
                  rule: self.all(key, !key.matches('^(include.*|port|listen_addresses|cluster_name|data_directory|unix_socket_.*|(config|hba|ident|external_pid)_file|password_encryption)$'))
                - message: synchronous_commit must be on or remote_apply; for commits
                    that wait for no standby, set spec.replication to Asynchronous
                  rule: '!(''synchronous_commit'' in self) || self[''synchronous_commit'']
                    == ''on'' || self[''synchronous_commit''] == ''remote_apply'''
                - message: the limits on connections, locks, prepared transactions,
                    slots, senders and workers must be whole numbers from 0 to 9999
                  rule: '[''max_connections'', ''max_locks_per_transaction'', ''max_prepared_transactions'',
                    ''max_replication_slots'', ''max_wal_senders'', ''max_worker_processes''].all(key,
                    !(key in self) || (type(self[key]) == int ? self[key] >= 0 &&
                    self[key] <= 9999 : self[key].matches(''^[0-9]{1,4}$'')))'
                - message: max_replication_slots and max_wal_senders must be at least
                    20, since the standbys need them
                  rule: '[''max_replication_slots'', ''max_wal_senders''].all(key,
                    !(key in self) || (type(self[key]) == int ? self[key] >= 20 :
                    self[key].matches(''^([2-9][0-9]|[1-9][0-9]{2,})$'')))'
              replication:
                description: replication is Synchronous, which is the default, or
                  Asynchronous. With Asynchronous, a failover loses the latest commits.
                enum:
                - Synchronous
                - Asynchronous
                type: string
              resources:
                description: resources are those of each instance. The memory settings
                  and max_connections follow them.
                properties:
                  limits:
                    description: limits are none unless they are set.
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
                  requests:
                    description: requests default to the limits, and else to cpu 500m
                      and memory 1Gi.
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
                type: object
                x-kubernetes-validations:
                - fieldPath: .requests.memory
                  message: must be at least 256Mi
                  rule: '!self.?requests.?memory.hasValue() || !isQuantity(string(self.requests.memory))
                    || !quantity(string(self.requests.memory)).isLessThan(quantity(''256Mi''))'
                - fieldPath: .limits.memory
                  message: must be at least 256Mi
                  rule: '!self.?limits.?memory.hasValue() || !isQuantity(string(self.limits.memory))
                    || !quantity(string(self.limits.memory)).isLessThan(quantity(''256Mi''))'
                - fieldPath: .requests.cpu
                  message: must not be above spec.resources.limits.cpu
                  rule: '!self.?requests.?cpu.hasValue() || !self.?limits.?cpu.hasValue()
                    || !isQuantity(string(self.requests.cpu)) || !isQuantity(string(self.limits.cpu))
                    || !quantity(string(self.requests.cpu)).isGreaterThan(quantity(string(self.limits.cpu)))'
                - fieldPath: .requests.memory
                  message: must not be above spec.resources.limits.memory
                  rule: '!self.?requests.?memory.hasValue() || !self.?limits.?memory.hasValue()
                    || !isQuantity(string(self.requests.memory)) || !isQuantity(string(self.limits.memory))
                    || !quantity(string(self.requests.memory)).isGreaterThan(quantity(string(self.limits.memory)))'
              storageClassName:
                description: storageClassName is the class of the volumes, if not
                  the default one. It cannot be changed.
                maxLength: 253
                type: string
                x-kubernetes-validations:
                - message: must be the name of a StorageClass; leave it out for the
                    default one
                  rule: '!format.dns1123Subdomain().validate(self).hasValue()'
              storageGB:
                description: storageGB is the size of each instance's volume, in GiB.
                  It can grow, and never shrink.
                format: int32
                type: integer
                x-kubernetes-validations:
                - message: must be a number of GiB from 1 to 1048576
                  rule: self >= 1 && self <= 1048576
              tolerations:
                description: tolerations are those of the pods.
                items:
                  description: |-
                    The pod this Toleration is attached to tolerates any taint that matches
                    the triple <key,value,effect> using the matching operator <operator>.
                  properties:
                    effect:
                      description: |-
                        Effect indicates the taint effect to match. Empty means match all taint effects.
                        When specified, allowed values are NoSchedule, PreferNoSchedule and NoExecute.
                      type: string
                    key:
                      description: |-
                        Key is the taint key that the toleration applies to. Empty means match all taint keys.
                        If the key is empty, operator must be Exists; this combination means to match all values and all keys.
                      type: string
                    operator:
                      description: |-
                        Operator represents a key's relationship to the value.
                        Valid operators are Exists, Equal, Lt, and Gt. Defaults to Equal.
                        Exists is equivalent to wildcard for value, so that a pod can
                        tolerate all taints of a particular category.
                        Lt and Gt perform numeric comparisons (requires feature gate TaintTolerationComparisonOperators).
                      type: string
                    tolerationSeconds:
                      description: |-
                        TolerationSeconds represents the period of time the toleration (which must be
                        of effect NoExecute, otherwise this field is ignored) tolerates the taint. By default,
                        it is not set, which means tolerate the taint forever (do not evict). Zero and
                        negative values will be treated as 0 (evict immediately) by the system.
                      format: int64
                      type: integer
                    value:
                      description: |-
                        Value is the taint value the toleration matches to.
                        If the operator is Exists, the value should be empty, otherwise just a regular string.
                      type: string
                  type: object
                maxItems: 64
                type: array
                x-kubernetes-list-type: atomic
              version:
                description: 'version is the major version of PostgreSQL, in quotes:
                  "15", "16", "17" or "18". It cannot be changed.'
                maxLength: 16
                type: string
                x-kubernetes-validations:
                - message: must be a major version from 15 to 18; the image decides
                    the minor one
                  rule: self in ['15', '16', '17', '18']
                - message: cannot be lowered, since PostgreSQL has no downgrade; dump
                    the data into a new PostgresCluster
                  rule: self >= oldSelf
                - message: cannot be raised in place; dump the data into a new PostgresCluster
                  rule: self <= oldSelf
            required:
            - instances
            - storageGB
            - version
            type: object
            x-kubernetes-validations:
            - fieldPath: .storageClassName
              message: cannot be changed, since a volume keeps its class
              rule: 'has(self.storageClassName) ? has(oldSelf.storageClassName) &&
                self.storageClassName == oldSelf.storageClassName : !has(oldSelf.storageClassName)'
            - fieldPath: .database
              message: cannot be changed; create further databases with SQL
              rule: '(has(self.database) ? self.database : ''app'') == (has(oldSelf.database)
                ? oldSelf.database : ''app'')'
            - fieldPath: .owner
              message: cannot be changed; create further roles with SQL
              rule: '(has(self.owner) ? self.owner : ''app'') == (has(oldSelf.owner)
                ? oldSelf.owner : ''app'')'
          status:
            description: status says how the database is. It is absent unless berth-operator
              runs.
            properties:
              conditions:
                description: |-
                  conditions are Ready, which says that it takes writes; Healthy, that every instance serves; UpToDate, that the spec is in
                  force; ZoneRedundant, that each commit is in two zones; and ReplacesLostDisks.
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
                maxItems: 16
                type: array
                x-kubernetes-list-map-keys:
                - type
                x-kubernetes-list-type: map
              failovers:
                description: failovers counts the changes of primary that the operator
                  has seen, and had not asked for.
                format: int32
                type: integer
              message:
                description: message is that of the first of Ready, Healthy and UpToDate
                  which is false.
                type: string
              observedGeneration:
                description: observedGeneration is the generation of the spec that
                  this status is about.
                format: int64
                type: integer
              phase:
                description: phase is Creating, Running, Updating, Degraded, Unavailable
                  or Blocked.
                type: string
              primary:
                description: primary is the pod of the primary. While there is none,
                  it is the last that was.
                type: string
              readyInstances:
                description: readyInstances counts the pods that are ready.
                format: int32
                type: integer
              storageGB:
                description: storageGB is the size that the claims ask for.
                format: int32
                type: integer
              switchover:
                description: switchover is the one that is under way.
                properties:
                  from:
                    description: from is the pod that was.
                    type: string
                  startedAt:
                    description: startedAt is when the operator took it up.
                    format: date-time
                    type: string
                  to:
                    description: to is the pod that is to be the primary.
                    type: string
                required:
                - to
                type: object
            type: object
        required:
        - spec
        type: object
        x-kubernetes-validations:
        - message: metadata.name is in the names of Services, so it must begin with
            a letter, have no dot, and have up to 50 characters
          rule: size(self.metadata.name) <= 50 && self.metadata.name.matches('^[a-z][^.]*$')
        - fieldPath: .spec.storageGB
          message: cannot be lowered, since a volume does not shrink; only a growth
            that was refused can be taken back. If it has no volume yet, delete the
            PostgresCluster and apply it again
          rule: self.spec.storageGB >= oldSelf.spec.storageGB || (self.spec.storageGB
            >= oldSelf.?status.?storageGB.orValue(oldSelf.spec.storageGB) && oldSelf.?status.?conditions.hasValue()
            && oldSelf.status.conditions.exists(c, c.reason in ['NoRoom', 'NotExpandable']))
    served: true
    storage: true
    subresources:
      status: {}
