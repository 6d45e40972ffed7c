# The field plan of the recogniser berth-postgres. It follows internal/operator/postgres/workload.go.
resources:
  - {resource: postgresclusters.v1alpha1.berth.dev, kind: PostgresCluster}
variables:
  - {name: spec, expression: object.spec}
  - name: selector
    expression: '{"berth.dev/postgres-cluster": object.metadata.name}'
  - name: limits
    expression: spec.?resources.limits.orValue({}).transformMap(resource, amount, string(amount))
  - name: requests
    expression: |
      {"cpu": "500m", "memory": "1Gi"}.merge(limits).merge(
        spec.?resources.requests.orValue({}).transformMap(resource, amount, string(amount)))
  - name: podSpec
    expression: |
      spec.pick(["nodeSelector", "tolerations"]).merge({
        "schedulerName": "berth",
        "containers": [{"name": "postgres", ?"image": spec.?image, "resources": {"requests": requests, "limits": limits}}]})
  - name: claim
    expression: |
      {
        "metadata": {"name": "data", "labels": selector},
        "spec": {
          ?"storageClassName": spec.?storageClassName,
          "resources": {"requests": {"storage": string(spec.?storageGB.orValue(fail("it has no spec.storageGB; set it"))) + "Gi"}}}
      }
workloads: |
  [{
    "name": object.metadata.name,
    "replicas": spec.?instances.orValue(fail("it has no spec.instances; set it")),
    "statefulSet": true,
    "selector": selector,
    "template": {"metadata": {"labels": selector}, "spec": podSpec},
    "claims": [claim],
    "assumes": ["its pods have no priority class, though berth-operator may give them one"]
  }]
