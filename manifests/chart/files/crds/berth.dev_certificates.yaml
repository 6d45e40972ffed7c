---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  annotations:
    controller-gen.kubebuilder.io/version: v0.23.0
  name: certificates.berth.dev
spec:
  group: berth.dev
  names:
    categories:
    - berth
    kind: Certificate
    listKind: CertificateList
    plural: certificates
    shortNames:
    - bcert
    singular: certificate
  scope: Namespaced
  versions:
  - additionalPrinterColumns:
    - jsonPath: .status.conditions[?(@.type=="Ready")].status
      name: Ready
      type: string
    - jsonPath: .spec.secretName
      name: Secret
      type: string
    - jsonPath: .status.conditions[?(@.type=="UpToDate")].reason
      name: Status
      type: string
    - jsonPath: .status.notAfter
      name: Expires
      type: string
    - jsonPath: .status.renewalTime
      name: Renewal
      priority: 1
      type: string
    - jsonPath: .status.conditions[?(@.type=="UpToDate")].message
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
          Certificate has berth-operator keep a TLS certificate in a Secret, for traffic inside the cluster. A CA of the namespace's
          own signs it, and it serves both servers and clients.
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
            description: spec says which names the certificate has, and where it goes.
              dnsNames and secretName are enough.
            properties:
              commonName:
                description: |-
                  commonName is the subject's name, which some servers take for the user name of a client. The default is the first of
                  dnsNames, unless that has over 64 characters.
                maxLength: 64
                type: string
                x-kubernetes-validations:
                - message: must be in printable ASCII
                  rule: self.matches('^[ -~]*$')
              dnsNames:
                description: dnsNames are up to 100 host names by which clients call
                  the server. The first label of one may be *.
                items:
                  description: DNSName is a host name, whose first label may be *.
                  maxLength: 253
                  type: string
                  x-kubernetes-validations:
                  - message: must be a host name in lower case, such as db.shop.svc
                      or *.db.shop.svc, with no scheme, port or final dot
                    rule: self.matches('^([*][.])?[a-z0-9]([-a-z0-9]{0,61}[a-z0-9])?([.][a-z0-9]([-a-z0-9]{0,61}[a-z0-9])?)*$')
                  - message: is an address, which goes in spec.ipAddresses
                    rule: '!self.matches(''^[0-9.]+$'')'
                maxItems: 100
                type: array
                x-kubernetes-list-type: atomic
              duration:
                description: |-
                  duration is how long each certificate lasts. It is renewed after two thirds of that. The default is 2160h, which is 90
                  days. Below 15m, a kubelet may not have mounted the next one in time.
                maxLength: 32
                type: string
                x-kubernetes-validations:
                - message: must be a duration from 10s to 43800h in whole hours, minutes
                    and seconds, such as 2160h for 90 days
                  rule: self.matches('^([0-9]{1,9}s|[0-9]{1,7}m([0-9]{1,7}s)?|[0-9]{1,5}h([0-9]{1,5}m)?([0-9]{1,5}s)?)$')
                    && duration(self) >= duration('10s') && duration(self) <= duration('43800h')
              ipAddresses:
                description: ipAddresses are up to 100 addresses by which they do.
                items:
                  description: IPAddress is one of IPv4 or IPv6.
                  maxLength: 45
                  type: string
                  x-kubernetes-validations:
                  - message: must be an IP address, such as 10.0.0.7 or fd00::7, with
                      no mask or port
                    rule: isIP(self)
                maxItems: 100
                type: array
                x-kubernetes-list-type: atomic
              secretName:
                description: |-
                  secretName is the Secret to keep, in the same namespace. It has the type kubernetes.io/tls, and the keys tls.crt, tls.key
                  and ca.crt. It cannot be changed.
                maxLength: 253
                type: string
                x-kubernetes-validations:
                - message: must be the name of a Secret, in lower-case letters, digits,
                    dashes and dots
                  rule: '!format.dns1123Subdomain().validate(self).hasValue()'
                - message: must not be berth-ca, which holds the namespace's CA
                  rule: self != 'berth-ca'
                - message: cannot be changed, since pods would go on mounting a Secret
                    that is no longer renewed; create another Certificate
                  rule: self == oldSelf
            required:
            - secretName
            type: object
            x-kubernetes-validations:
            - fieldPath: .dnsNames
              message: needs a name, such as db.shop.svc, unless spec.ipAddresses
                or spec.commonName is set
              rule: size(self.?dnsNames.orValue([])) > 0 || size(self.?ipAddresses.orValue([]))
                > 0 || (has(self.commonName) && size(self.commonName) > 0)
          status:
            description: status describes the certificate that is in the Secret. It
              is absent unless berth-operator runs.
            properties:
              authorityNotAfter:
                description: authorityNotAfter is when the namespace's CA expires.
                  It is replaced a year before.
                format: date-time
                type: string
              conditions:
                description: |-
                  conditions are Ready, which says that the Secret has a valid certificate with the spec's names, and UpToDate, which
                  says that no renewal or other write is due.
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
              notAfter:
                description: notAfter is when it expires.
                format: date-time
                type: string
              observedGeneration:
                description: observedGeneration is the generation of the spec that
                  this status is about.
                format: int64
                type: integer
              renewalTime:
                description: renewalTime is when the certificate is due to be renewed.
                format: date-time
                type: string
            type: object
        required:
        - spec
        type: object
    served: true
    storage: true
    subresources:
      status: {}
