# The operators and charts that Berth knows, in the format of BerthPlacementArgs.recognisers. The first that takes a pod
# for a member decides. docs/reference/recognisers.md names the source that each was read from.
#
# To add one:
#   1. Data. Add an entry here. pkg/apis/config/v1/recogniser.go describes each field, and percona-xtradb is a small
#      example. If its selector matches another entry's pods too, put the narrower one first. A chart's labels are
#      not its own, so its selector must match nothing but members: another maker's pods would lose their group.
#      In moves, a member is rebuilt only if the database refills an empty one with no further step. In doubt, it is Unsupported.
#   2. RBAC. If it has a size, give both the resource and the kind, as in the operator's CRD. Grant list and watch on the
#      resource in manifests/chart/templates/_rules.tpl, and run make generate.
#   3. Tests. Add the labels of the operator's real pods and claims to match_test.go, poolers and backup pods included.
#      Add a real spec to size_test.go, and to needs_test.go if it has size.needed. Add its pods to moves_test.go.
#   4. Docs. Add it to the list of operators, with the source that you read.

- name: cloudnative-pg
  selector: cnpg.io/cluster
  groupLabels: [cnpg.io/cluster]
  memberLabels: [cnpg.io/instanceName] # On bootstrap Jobs too, and not on poolers.
  bootstrapLabels: [cnpg.io/jobRole]
  primarySelector: cnpg.io/instanceRole=primary # On claims too, where it outlasts the pod.
  oneAtATime: true
  groups:
    - {name: instances, quorum: AnyCopy}
  claims:
    selector: cnpg.io/instanceName
    unfilledAnnotations: {cnpg.io/pvcStatus: initializing}
  size:
    resource: clusters.v1.postgresql.cnpg.io
    kind: Cluster
    # The operator puts hibernation off until the cluster is healthy, and has no condition for it before it has begun.
    members: |
      [{"count": object.spec.instances, "labels": {"cnpg.io/cluster": object.metadata.name},
        "stopped": object.metadata.?annotations[?"cnpg.io/hibernation"].orValue("") == "on" &&
          cel.bind(reasons, object.?status.conditions.orValue([]).map(c, c.?reason.orValue("")),
            !("WaitingForHealthy" in reasons) && (object.?status.readyInstances.orValue(0) == 0 ||
              reasons.exists(reason, reason in ["DeletingPods", "WaitingPodsDeletion", "Hibernated"])))}]
    # A commit waits for synchronous.number standbys, of which those named beside the instances are outside. The operator
    # lowers the number to the standbys that are left under dataDurability: preferred, and under minSyncReplicas too.
    # With failoverQuorum it promotes only if the standbys that it cannot reach are fewer than the number.
    needed: |
      cel.bind(sync, object.spec.?postgresql.synchronous.orValue(dyn({})),
        cel.bind(outside, size((sync.?standbyNamesPre.orValue([]) + sync.?standbyNamesPost.orValue([])).filter(name,
            !name.matches("^" + object.metadata.name + "-[0-9]+$"))),
          cel.bind(standbys, math.greatest(sync.?number.orValue(0) - outside, 0), [{
            "count": sync.?dataDurability.orValue("") == "preferred" ? 1 : 1 + standbys,
            "failover": sync.?failoverQuorum.orValue(false) ? object.spec.instances - standbys : 0,
            "outside": outside,
            "labels": {"cnpg.io/cluster": object.metadata.name}}])))
  moves:
    rebuild: DeleteClaims
    # There is no caughtUp: an instance has a pod only once it is cloned, and nothing in the resource says how far it lags.
    # Neither a paused operator nor a fenced instance shows in the phase.
    busy: |
      cel.bind(annotations, object.metadata.?annotations.orValue({}), cel.bind(status, object.?status.orValue({}),
        annotations[?"cnpg.io/reconciliationLoop"].orValue("") == "disabled" ? "its reconciliation is disabled" :
        !(annotations[?"cnpg.io/fencedInstances"].orValue("") in ["", "[]"]) ? "it has fenced instances" :
        status.?phase.orValue("") == "" ? "it has no phase yet" :
        status.phase != "Cluster in healthy state" ? status.phase :
        status.?targetPrimary.orValue("") != status.?currentPrimary.orValue("") ? "its primary is changing" : ""))
    # These are the fields that kubectl cnpg promote sets. The operator brings the condition Ready into line.
    switchover: |
      {"status": {
        "targetPrimary": pod.metadata.name,
        "targetPrimaryTimestamp": now,
        "phase": "Switchover in progress",
        "phaseReason": "Switching over to " + pod.metadata.name}}

- name: berth-postgres
  selector: berth.dev/postgres-cluster
  groupLabels: [berth.dev/postgres-cluster]
  primarySelector: berth.dev/role=primary
  groups:
    - {name: instances, quorum: Majority} # With synchronous replication, fewer promote nobody.
  size:
    resource: postgresclusters.v1alpha1.berth.dev
    kind: PostgresCluster
    members: |
      [{"count": object.spec.instances, "labels": {"berth.dev/postgres-cluster": object.metadata.name},
        "quorum": object.spec.instances < 3 || object.spec.?replication.orValue("") == "Asynchronous" ? "AnyCopy" : "Majority"}]
  moves:
    rebuild: DeleteClaims
    caughtUp: "true" # A standby is ready only once it streams, and has caught up.
    # Before the operator restarts an instance, it annotates the StatefulSet with berth.dev/maintenance.
    busy: 'object.?status.switchover.hasValue() ? "its primary is changing" : ""'
    switchover: '{"status": {"switchover": {"to": pod.metadata.name}}}'

- name: zalando
  selector: application in (spilo, spilo-logical-backup, db-connection-pooler), cluster-name
  groupLabels: [cluster-name]
  primarySelector: spilo-role in (master, primary)
  groups:
    - {name: instances, quorum: AnyCopy, selectors: [application=spilo]}
  size:
    resource: postgresqls.v1.acid.zalan.do
    kind: postgresql
    # The operator clamps numberOfInstances, so the size is the StatefulSet's. Patroni lowers synchronous_node_count to the
    # standbys that are left, and in strict mode not below one.
    needed: |
      cel.bind(patroni, object.spec.?patroni.orValue(dyn({})), [{
        "count": ["synchronous_mode", "synchronous_mode_strict"].all(key, patroni[?key].orValue(false) == true) ? 2 : 1,
        "labels": {"cluster-name": object.metadata.name, "application": "spilo"}}])
  moves:
    rebuild: DeleteClaims
    # Patroni keeps a member's state in this annotation, as JSON. A standby streams only once it has been cloned.
    caughtUp: |
      cel.bind(status, pod.metadata.?annotations.status.orValue(""),
        status.matches('"state": ?"running"') &&
          status.matches('"role": ?"(master|primary|standby_leader)"|"replication_state": ?"streaming"'))

- name: crunchy
  selector: postgres-operator.crunchydata.com/cluster
  groupLabels: [postgres-operator.crunchydata.com/cluster]
  # A restore Job binds the volumes of the instance that it names.
  memberLabels: [postgres-operator.crunchydata.com/instance, postgres-operator.crunchydata.com/startup-instance]
  bootstrapLabels: [postgres-operator.crunchydata.com/pgbackrest-restore]
  primarySelector: postgres-operator.crunchydata.com/role in (master, primary)
  groups:
    - name: instances
      quorum: AnyCopy
      selectors: [postgres-operator.crunchydata.com/data=postgres, postgres-operator.crunchydata.com/pgbackrest-restore]
  # It keeps the primary, and removes any of the others.
  scaleDown: {removes: Any}
  claims: {selector: postgres-operator.crunchydata.com/instance}
  size:
    resource: postgresclusters.v1beta1.postgres-operator.crunchydata.com
    kind: PostgresCluster
    members: |
      object.spec.instances.map(set, {"count": set.?replicas.orValue(1), "labels": {
        "postgres-operator.crunchydata.com/cluster": object.metadata.name,
        "postgres-operator.crunchydata.com/data": "postgres"}})
    # As for Zalando, but these settings have no schema, and Patroni takes several spellings.
    needed: |
      cel.bind(patroni, object.spec.?patroni.dynamicConfiguration.orValue(dyn({})), [{
        "count": ["synchronous_mode", "synchronous_mode_strict"].all(key, patroni[?key].orValue(dyn(false)) in [true, 1] ||
          type(patroni[?key].orValue(dyn(false))) == string && patroni[key].matches("(?i)^(on|true|yes|1|quorum)$")) ? 2 : 1,
        "labels": {
          "postgres-operator.crunchydata.com/cluster": object.metadata.name,
          "postgres-operator.crunchydata.com/data": "postgres"}}])
  moves:
    rebuild: DeleteClaims
    # As for Zalando.
    caughtUp: |
      cel.bind(status, pod.metadata.?annotations.status.orValue(""),
        status.matches('"state": ?"running"') &&
          status.matches('"role": ?"(master|primary|standby_leader)"|"replication_state": ?"streaming"'))

- name: percona-xtradb
  selector: app.kubernetes.io/name=percona-xtradb-cluster
  groupLabels: [app.kubernetes.io/instance]
  groups:
    - {name: nodes, quorum: Majority, selectors: [app.kubernetes.io/component=pxc]}
  moves:
    rebuild: DeleteClaims
    caughtUp: "true" # Its readiness probe passes only for a node that is Synced, or is a donor.

- name: percona-mongodb
  selector: app.kubernetes.io/name=percona-server-mongodb
  groupLabels: [app.kubernetes.io/instance, app.kubernetes.io/replset]
  groups:
    - name: voters
      quorum: Majority
      selectors: ["app.kubernetes.io/component in (mongod, cfg, hidden, arbiter)"]
      # Arbiters and hidden members keep their votes.
      votes: {most: 7, odd: true, takenFrom: "app.kubernetes.io/component in (mongod, cfg)"}
    - name: data nodes
      quorum: AnyCopy
      selectors: ["app.kubernetes.io/component in (mongod, cfg, hidden, nonVoting)"]
  size:
    resource: perconaservermongodbs.v1.psmdb.percona.com
    kind: PerconaServerMongoDB
    # Each part is a component, its count, and its members outside. Those with a vote are listed with the voters.
    members: |
      (object.spec.replsets.map(rs, [rs.name, "mongod", rs]) +
        (object.spec.?sharding.enabled.orValue(false) ? [["cfg", "cfg", object.spec.sharding.configsvrReplSet]] : [])
      ).map(set, cel.bind(external, set[2].?externalNodes.orValue([]), [
        [set[1], set[2].size, external.filter(node, node.?votes.orValue(0) > 0)],
        ["arbiter", set[2].?arbiter.enabled.orValue(false) ? set[2].arbiter.size : 0, []],
        ["hidden", set[2].?hidden.enabled.orValue(false) ? set[2].hidden.size : 0, []],
        ["nonVoting", set[2].?nonvoting.enabled.orValue(false) ? set[2].nonvoting.size : 0,
          external.filter(node, node.?votes.orValue(0) <= 0)]
      ]).map(part, {"count": part[1], "outside": size(part[2]), "labels": {
        "app.kubernetes.io/instance": object.metadata.name,
        "app.kubernetes.io/replset": set[0],
        "app.kubernetes.io/component": part[0]}})).flatten()
  moves:
    rebuild: DeleteClaims
    # A member is STARTUP2 until its initial sync is over.
    caughtUp: |
      object.?status.replsets[?pod.metadata.labels["app.kubernetes.io/replset"]].members[?pod.metadata.name].stateStr.orValue("") in
        ["PRIMARY", "SECONDARY", "ARBITER"]

- name: strimzi
  selector: strimzi.io/cluster
  groupLabels: [strimzi.io/cluster]
  groups:
    - name: controllers
      quorum: Majority
      selectors: ["strimzi.io/component-type=kafka, strimzi.io/controller-role=true"]
    - {name: brokers, quorum: Sharded, selectors: ["strimzi.io/component-type=kafka, strimzi.io/broker-role=true"]}
  claims:
    selector: strimzi.io/pool-name
    namePattern: ^data(?:-\d+)?-(.+)$
    poolLabel: strimzi.io/pool-name
  size:
    resource: kafkanodepools.v1.kafka.strimzi.io
    kind: KafkaNodePool
    members: |
      [{"count": object.spec.replicas, "labels": {
        "strimzi.io/cluster": object.metadata.labels["strimzi.io/cluster"],
        "strimzi.io/pool-name": object.metadata.name,
        "strimzi.io/component-type": "kafka",
        "strimzi.io/controller-role": string("controller" in object.spec.roles),
        "strimzi.io/broker-role": string("broker" in object.spec.roles)}}]
  moves:
    rebuild: Annotation
    annotations: {strimzi.io/delete-pod-and-pvc: "true"}
    readyTooSoon: true # A broker is ready before its partitions are in sync.
    except: strimzi.io/controller-role=true
    why: >-
      a KRaft controller that comes back empty has forgotten its vote and its log; replace it by hand as Kafka documents, while all
      other controllers are caught up

- name: tidb-v2-pd
  selector: pingcap.com/managed-by=tidb-operator
  groupLabels: [pingcap.com/cluster, pingcap.com/component]
  memberLabels: [pingcap.com/instance]
  groups:
    - {name: pd, quorum: Majority, selectors: [pingcap.com/component=pd]}
  scaleDown: {removes: Lowest}
  claims: {selector: pingcap.com/component=pd}
  size:
    resource: pdgroups.v1alpha1.core.pingcap.com
    kind: PDGroup
    members: |
      [{"count": object.spec.replicas, "labels": {
        "pingcap.com/cluster": object.spec.cluster.name, "pingcap.com/component": "pd"}}]
  moves:
    rebuild: Unsupported
    why: >-
      a PD member that comes back empty has forgotten its vote; delete its PD resource, and the operator replaces it

- name: tidb-v2-tikv
  selector: pingcap.com/managed-by=tidb-operator
  groupLabels: [pingcap.com/cluster, pingcap.com/component]
  memberLabels: [pingcap.com/instance]
  groups:
    - {name: tikv, quorum: Sharded, selectors: [pingcap.com/component=tikv]}
  scaleDown: {removes: Lowest}
  claims: {selector: pingcap.com/component=tikv}
  size:
    resource: tikvgroups.v1alpha1.core.pingcap.com
    kind: TiKVGroup
    members: |
      [{"count": object.spec.replicas, "labels": {
        "pingcap.com/cluster": object.spec.cluster.name, "pingcap.com/component": "tikv"}}]
  moves:
    rebuild: Unsupported
    why: >-
      PD refuses an empty TiKV at the address of a store that it knows; have the operator take the store offline and replace its TiKV
      resource

- name: tidb-v1
  # The pods of TiDB's second operator carry these labels too.
  selector: app.kubernetes.io/name=tidb-cluster, !pingcap.com/managed-by
  groupLabels: [app.kubernetes.io/instance, app.kubernetes.io/component]
  groups:
    - {name: pd, quorum: Majority, selectors: [app.kubernetes.io/component=pd]}
    - {name: tikv, quorum: Sharded, selectors: [app.kubernetes.io/component=tikv]}
  size:
    resource: tidbclusters.v1alpha1.pingcap.com
    kind: TidbCluster
    # The size is the StatefulSet's, which has the spares too. Clusters that are joined share PD's quorum and TiKV's regions,
    # so each has members outside, and so has the one that it names, if that is in its namespace.
    needed: |
      cel.bind(host, object.spec.?cluster.name.orValue(""),
        cel.bind(joined, host != "" || size(object.spec.?pdAddresses.orValue([])) > 0 || object.spec.?acrossK8s.orValue(false),
          cel.bind(names, [object.metadata.?labels[?"app.kubernetes.io/instance"].orValue(object.metadata.name)] +
              (host != "" && object.spec.cluster.?namespace.orValue("") in ["", object.metadata.?namespace.orValue("")] ? [host] : []),
            ["pd", "tikv"].filter(component, component in object.spec).map(component, names.map(name, {
              "count": 1,
              "outside": joined ? 1 : 0,
              "labels": {"app.kubernetes.io/instance": name, "app.kubernetes.io/component": component}})).flatten())))
  moves:
    rebuild: Unsupported
    why: >-
      an empty PD or TiKV cannot take its old place; remove the member or the store with pd-ctl, wait until it is gone, and then
      delete its claims and its pod

- name: vitess
  selector: planetscale.com/component
  groupLabels: [planetscale.com/cluster, planetscale.com/keyspace, planetscale.com/shard]
  memberLabels: [planetscale.com/tablet-uid]
  groups:
    # Only a tablet of a replica pool can become the primary. An external one stands before a MySQL elsewhere, and has no data.
    - name: tablets
      quorum: AnyCopy
      selectors:
        - planetscale.com/component=vttablet, planetscale.com/tablet-type notin (rdonly, externalmaster, externalreplica, externalrdonly)
    - {name: read-only tablets, quorum: AnyCopy, selectors: ["planetscale.com/component=vttablet, planetscale.com/tablet-type=rdonly"]}
  scaleDown: {removes: Highest, ordinalLabel: planetscale.com/tablet-index}
  claims:
    selector: planetscale.com/component=vttablet, planetscale.com/tablet-type notin (externalmaster, externalreplica, externalrdonly)
  size:
    resource: vitessshards.v2.planetscale.com
    kind: VitessShard
    members: |
      object.spec.?tabletPools.orValue([]).map(pool, {"count": pool.replicas, "labels": {
        "planetscale.com/component": "vttablet",
        "planetscale.com/tablet-type": pool.?type.orValue("replica"),
        "planetscale.com/cluster": object.metadata.labels["planetscale.com/cluster"],
        "planetscale.com/keyspace": object.metadata.labels["planetscale.com/keyspace"],
        "planetscale.com/shard": object.metadata.labels["planetscale.com/shard"]}})
  moves:
    rebuild: Unsupported
    why: >-
      an empty tablet is restored from a backup, which Berth cannot see; take one, reparent away from the tablet, and then delete its
      claim and its pod

- name: vitess-etcd
  selector: etcd.planetscale.com/lockserver
  groupLabels: [etcd.planetscale.com/lockserver]
  memberLabels: [etcd.planetscale.com/index]
  groups:
    - {name: members, quorum: Majority}
  claims: {selector: etcd.planetscale.com/index}
  size:
    resource: etcdlockservers.v2.planetscale.com
    kind: EtcdLockserver
    # There are always three. With localMemberIndex, the other two run in other Kubernetes clusters.
    members: |
      cel.bind(local, has(object.spec.localMemberIndex) ? 1 : 3,
        [{"count": local, "outside": 3 - local, "labels": {"etcd.planetscale.com/lockserver": object.metadata.name}}])
  moves:
    rebuild: Unsupported
    why: >-
      an etcd member that comes back empty has forgotten its vote; replace it with etcdctl member remove and member add

- name: clickhouse
  selector: clickhouse.altinity.com/app=chop
  groupLabels: [clickhouse.altinity.com/chi, clickhouse.altinity.com/cluster, clickhouse.altinity.com/shard]
  memberLabels: [clickhouse.altinity.com/replica]
  groups:
    - {name: replicas, quorum: AnyCopy}
  claims: {selector: clickhouse.altinity.com/app=chop}
  size:
    resource: clickhouseinstallations.v1.clickhouse.altinity.com
    kind: ClickHouseInstallation
    # The layout is as wide as its widest replica, and as deep as its deepest shard. A shard that gives no number of its own
    # has that depth, and is named by its index unless the layout names it.
    members: |
      object.spec.?configuration.clusters.orValue([]).map(cluster,
        cel.bind(layout, cluster.?layout.orValue(dyn({})),
        cel.bind(shards, layout.?shards.orValue(dyn([])),
        cel.bind(replicas, layout.?replicas.orValue(dyn([])),
        cel.bind(width, math.greatest([1, layout.?shardsCount.orValue(0), size(shards)] +
          replicas.map(r, math.greatest(r.?shardsCount.orValue(0), size(r.?shards.orValue([]))))),
        cel.bind(depth, math.greatest([1, layout.?replicasCount.orValue(0), size(replicas)] +
          shards.map(s, math.greatest(s.?replicasCount.orValue(0), size(s.?replicas.orValue([]))))),
          lists.range(width).map(i,
            cel.bind(shard, shards[?i].orValue(dyn({})), {
              "count": [shard.?replicasCount.orValue(0), size(shard.?replicas.orValue([])), depth].filter(n, n > 0)[0],
              "labels": {
                "clickhouse.altinity.com/chi": object.metadata.name,
                "clickhouse.altinity.com/cluster": cluster.name,
                "clickhouse.altinity.com/shard": shard.?name.orValue(string(i))}})))))))).flatten()
  moves:
    rebuild: Unsupported
    why: >-
      an empty ClickHouse server has no tables until they are created on it; add a replica through the operator, wait until it has
      caught up, and remove the old one

- name: clickhouse-keeper
  selector: clickhouse-keeper.altinity.com/chk
  groupLabels: [clickhouse-keeper.altinity.com/chk, clickhouse-keeper.altinity.com/cluster]
  memberLabels: [clickhouse-keeper.altinity.com/replica]
  groups:
    - {name: keepers, quorum: Majority}
  claims: {selector: clickhouse-keeper.altinity.com/chk}
  size:
    resource: clickhousekeeperinstallations.v1.clickhouse-keeper.altinity.com
    kind: ClickHouseKeeperInstallation
    members: |
      object.spec.?configuration.clusters.orValue([]).map(cluster, {
        "count": math.greatest(cluster.?layout.replicasCount.orValue(1), size(cluster.?layout.replicas.orValue([]))),
        "labels": {
          "clickhouse-keeper.altinity.com/chk": object.metadata.name,
          "clickhouse-keeper.altinity.com/cluster": cluster.name}})
  moves:
    rebuild: Unsupported
    why: >-
      a Keeper that comes back empty has forgotten its vote; take it out of the ensemble, and add a new one

- name: eck
  selector: common.k8s.elastic.co/type=elasticsearch
  groupLabels: [elasticsearch.k8s.elastic.co/cluster-name]
  groups:
    - {name: masters, quorum: Majority, selectors: [elasticsearch.k8s.elastic.co/node-master=true]}
    # The copies of an index stay in its tier. A node with the role data serves every tier, and may have all their labels.
    - {name: data nodes, quorum: Sharded, selectors: [elasticsearch.k8s.elastic.co/node-data=true]}
    - name: hot nodes
      quorum: Sharded
      selectors: ["elasticsearch.k8s.elastic.co/node-data_hot=true, elasticsearch.k8s.elastic.co/node-data!=true"]
    - name: warm nodes
      quorum: Sharded
      selectors: ["elasticsearch.k8s.elastic.co/node-data_warm=true, elasticsearch.k8s.elastic.co/node-data!=true"]
    - name: cold nodes
      quorum: Sharded
      selectors: ["elasticsearch.k8s.elastic.co/node-data_cold=true, elasticsearch.k8s.elastic.co/node-data!=true"]
    - name: frozen nodes
      quorum: Sharded
      selectors: ["elasticsearch.k8s.elastic.co/node-data_frozen=true, elasticsearch.k8s.elastic.co/node-data!=true"]
    # The hot nodes usually are the content tier too.
    - name: content nodes
      quorum: Sharded
      selectors:
        - >-
          elasticsearch.k8s.elastic.co/node-data_content=true, elasticsearch.k8s.elastic.co/node-data!=true,
          elasticsearch.k8s.elastic.co/node-data_hot!=true
  size:
    resource: elasticsearches.v1.elasticsearch.k8s.elastic.co
    kind: Elasticsearch
    # The operator can hold a StatefulSet below its node set's count. Without node.roles, a node has every role that
    # the older settings node.master and node.data do not turn off.
    members: |
      object.spec.nodeSets.map(set, cel.bind(config, set.?config.orValue(dyn({})),
        cel.bind(roles, config[?"node.roles"].or(config.?node.roles).orValue(
            ["master", "data"].filter(role,
              string(config[?("node." + role)].or(config.?node[?role]).orValue(dyn(true))) != "false")),
          {"count": set.?count.orValue(0), "labels": {
            "elasticsearch.k8s.elastic.co/cluster-name": object.metadata.name,
            "elasticsearch.k8s.elastic.co/node-master": string("master" in roles),
            "elasticsearch.k8s.elastic.co/node-data": string("data" in roles),
            "elasticsearch.k8s.elastic.co/node-data_hot": string("data_hot" in roles),
            "elasticsearch.k8s.elastic.co/node-data_warm": string("data_warm" in roles),
            "elasticsearch.k8s.elastic.co/node-data_cold": string("data_cold" in roles),
            "elasticsearch.k8s.elastic.co/node-data_frozen": string("data_frozen" in roles),
            "elasticsearch.k8s.elastic.co/node-data_content": string("data_content" in roles)}})))
  moves:
    rebuild: DeleteClaims
    caughtUp: object.?status.health.orValue("") == "green" # Every copy of every shard is then in place.
    busy: |
      cel.bind(phase, object.?status.phase.orValue("unknown"), phase == "Ready" ? "" : "its phase is " + phase)

- name: cockroachdb
  # The chart calls the component cockroachdb, and the operator database. Under any other, it is a plain StatefulSet.
  selector: app.kubernetes.io/name=cockroachdb, app.kubernetes.io/component in (cockroachdb, database)
  groupLabels: [app.kubernetes.io/instance]
  groups:
    - {name: nodes, quorum: Sharded}
  moves:
    rebuild: Unsupported
    why: >-
      an empty node joins under a new ID, and the old one stays as a dead node; run cockroach node decommission, and then delete its
      claim and its pod

- name: rabbitmq
  selector: app.kubernetes.io/part-of=rabbitmq, app.kubernetes.io/component=rabbitmq
  groupLabels: [app.kubernetes.io/name]
  groups:
    - {name: nodes, quorum: Majority} # The operator sets pause_minority: a node that sees no majority stops.
  moves:
    rebuild: Unsupported
    why: >-
      the cluster refuses an empty node under a name that it knows; run rabbitmqctl forget_cluster_node, rebuild it by hand, and grow
      the quorum queues onto it

- name: cass-operator
  selector: app.kubernetes.io/managed-by=cass-operator
  groupLabels: [cassandra.datastax.com/cluster, cassandra.datastax.com/datacenter]
  groups:
    - {name: nodes, quorum: Sharded, selectors: [cassandra.datastax.com/rack]}
  levels: [kubernetes.io/hostname] # Cassandra places its own racks.
  moves:
    rebuild: Unsupported
    why: >-
      an empty node must be told which one it replaces; create a CassandraTask with the command replacenode

- name: clickhouse-inc
  selector: clickhouse.com/role=clickhouse-server
  groupLabels: [app.kubernetes.io/instance, clickhouse.com/shard-id]
  memberLabels: [clickhouse.com/replica-id]
  groups:
    - {name: replicas, quorum: AnyCopy}
  size:
    resource: clickhouseclusters.v1alpha1.clickhouse.com
    kind: ClickHouseCluster
    members: |
      lists.range(object.spec.?shards.orValue(1)).map(shard, {"count": object.spec.?replicas.orValue(3), "labels": {
        "app.kubernetes.io/instance": object.metadata.name.replace(".", "-") + "-clickhouse",
        "clickhouse.com/shard-id": string(shard)}})
  moves:
    rebuild: Unsupported
    why: >-
      an empty ClickHouse server has no tables until they are created on it; add a replica through the operator, wait until it has
      caught up, and remove the old one

- name: clickhouse-inc-keeper
  selector: clickhouse.com/role=clickhouse-keeper
  groupLabels: [app.kubernetes.io/instance]
  memberLabels: [clickhouse.com/keeper-replica-id]
  groups:
    - {name: keepers, quorum: Majority}
  size:
    resource: keeperclusters.v1alpha1.clickhouse.com
    kind: KeeperCluster
    members: |
      [{"count": object.spec.?replicas.orValue(3), "labels": {
        "app.kubernetes.io/instance": object.metadata.name.replace(".", "-") + "-keeper"}}]
  moves:
    rebuild: Unsupported
    why: >-
      a Keeper that comes back empty has forgotten its vote; take it out of the ensemble, and add a new one

- name: kubeblocks
  # Backup Jobs have the component's labels too, but not the workload's.
  selector: workloads.kubeblocks.io/instance, apps.kubeblocks.io/component-name, app.kubernetes.io/instance
  groupLabels: [app.kubernetes.io/instance, apps.kubeblocks.io/component-name]
  groups:
    - {name: replicas, quorum: Majority}
  claims:
    selector: workloads.kubeblocks.io/instance, apps.kubeblocks.io/pod-name
    memberLabel: apps.kubeblocks.io/pod-name
  size:
    resource: instancesets.v1.workloads.kubeblocks.io
    kind: InstanceSet
    # A component may be any engine. If it has roles and none of them votes or is Raft's, it is a primary with standbys.
    members: |
      cel.bind(labels, object.spec.?template.metadata.labels.orValue(dyn({})), cel.bind(roles, object.spec.?roles.orValue([]),
        ["app.kubernetes.io/instance", "apps.kubeblocks.io/component-name"].exists(key, !(key in labels)) ? [] : [{
          "count": object.spec.?replicas.orValue(1),
          "stopped": object.spec.?stop.orValue(false),
          "quorum": size(roles) == 0 || roles.exists(role,
            role.?participatesInQuorum.orValue(false) || role.?name.orValue("") == "follower") ? "Majority" : "AnyCopy",
          "labels": labels}]))
  moves:
    rebuild: Unsupported
    why: >-
      whether an empty replica is refilled depends on the engine; create an OpsRequest of the type RebuildInstance

- name: valkey-operator
  selector: valkey.io/cluster, valkey.io/shard-index
  groupLabels: [valkey.io/cluster]
  memberLabels: [app.kubernetes.io/instance] # It is <cluster>-<shard>-<index>, and each has a workload of its own.
  groups:
    - {name: nodes, quorum: AnyCopy}
  shards: {label: valkey.io/shard-index, primaries: Majority}
  claims: {selector: "valkey.io/cluster, valkey.io/shard-index", poolLabel: valkey.io/shard-index}
  size:
    resource: valkeyclusters.v1alpha1.valkey.io
    kind: ValkeyCluster
    members: |
      lists.range(object.spec.?shards.orValue(0)).map(shard, {
        "count": 1 + object.spec.?replicasPerShard.or(object.spec.?replicas).orValue(0),
        "labels": {"valkey.io/cluster": object.metadata.name, "valkey.io/shard-index": string(shard)}})
  moves:
    rebuild: Unsupported
    why: >-
      an empty node has a new ID, and is not part of the cluster; fail over from it, rebuild it by hand, and use CLUSTER FORGET, MEET
      and REPLICATE

- name: ot-redis-replication
  selector: redis_setup_type=replication, app
  groupLabels: [app]
  groups:
    - {name: servers, quorum: AnyCopy}
  moves:
    rebuild: Unsupported
    why: >-
      Berth cannot tell which server is the master, and the replicas of an empty one would copy that; fail over from it, and then
      delete its claim and its pod

- name: ot-redis-sentinel
  selector: redis_setup_type=sentinel, app
  groupLabels: [app]
  groups:
    - {name: sentinels, quorum: Majority}
  moves:
    rebuild: Unsupported
    why: >-
      an empty sentinel has a new ID, and the others go on counting the old one; rebuild it by hand, and run SENTINEL RESET on each of
      the others

- name: ot-redis-cluster
  selector: redis_setup_type=cluster, role in (leader, follower), app
  groupLabels: [app]
  nameSuffixes: [-leader, -follower]
  groups:
    - {name: leaders, quorum: Majority, selectors: [role=leader]}
    - {name: nodes, quorum: AnyCopy}
  shardPerMemberOf: leaders # Follower i replicates leader i, modulo the number of leaders.
  moves:
    rebuild: Unsupported
    why: >-
      an empty node has a new ID, and is not part of the cluster; fail over from it, rebuild it by hand, and use CLUSTER FORGET, MEET
      and REPLICATE

- name: mariadb-operator
  # Its pods have only these two labels. Those that a chart or a Deployment would add rule a pod out.
  selector: >-
    app.kubernetes.io/name=mariadb, app.kubernetes.io/instance, !app.kubernetes.io/component, !app.kubernetes.io/managed-by,
    !helm.sh/chart, !pod-template-hash
  groupLabels: [app.kubernetes.io/instance]
  # To restore a backup or to scale out, a Job fills each member's volume before the StatefulSet grows to it.
  podNamePattern: ^(.+-\d+)-(?:pb|physicalbackup)-init-[a-z0-9]{5}$
  groups:
    - {name: servers, quorum: Majority}
  size:
    resource: mariadbs.v1alpha1.k8s.mariadb.com
    kind: MariaDB
    members: |
      [{"count": object.spec.?replicas.orValue(1),
        "quorum": object.spec.?galera.enabled.orValue(false) ? "Majority" : "AnyCopy",
        "labels": {"app.kubernetes.io/instance": object.metadata.name}}]
  moves:
    rebuild: Unsupported
    why: >-
      only Galera refills an empty server unasked, and a pod does not show whether it runs that; with Galera, override this recogniser
      with rebuild: DeleteClaims, and otherwise use the operator's replica recovery

# Charts come after operators, whose pods can have the same app.kubernetes.io/name. One release may hold several charts, so that
# label is part of a database's name. Where a chart can make a Deployment, pod-template-hash rules its pods out, and
# pod-template-generation those of a DaemonSet.

- name: bitnami-postgresql
  selector: >-
    app.kubernetes.io/name=postgresql, app.kubernetes.io/component in (primary, read), app.kubernetes.io/instance,
    !pod-template-hash
  groupLabels: [app.kubernetes.io/instance, app.kubernetes.io/name]
  primarySelector: app.kubernetes.io/component=primary
  groups:
    - {name: servers, quorum: AnyCopy}
  moves:
    rebuild: DeleteClaims
    except: app.kubernetes.io/component=primary
    why: >-
      the chart's primary is fixed, and would start as a new, empty database; restore a backup into a new release

- name: bitnami-postgresql-ha
  selector: app.kubernetes.io/name=postgresql-ha, app.kubernetes.io/component=postgresql, app.kubernetes.io/instance
  groupLabels: [app.kubernetes.io/instance, app.kubernetes.io/name]
  groups:
    - {name: voters, quorum: Majority} # repmgr promotes a standby only if it sees a majority, in which the witness counts.
    - {name: data nodes, quorum: AnyCopy, selectors: [role!=witness]}
  moves:
    rebuild: Unsupported
    why: >-
      Berth cannot tell which server is the primary, and the first may start a new database; switch over with repmgr, and then delete
      the standby's claim and its pod

- name: bitnami-mysql
  selector: >-
    app.kubernetes.io/name in (mysql, mariadb), app.kubernetes.io/component in (primary, secondary), app.kubernetes.io/instance,
    !pod-template-hash
  groupLabels: [app.kubernetes.io/instance, app.kubernetes.io/name]
  primarySelector: app.kubernetes.io/component=primary
  groups:
    - {name: servers, quorum: AnyCopy}
  moves:
    rebuild: Unsupported
    why: >-
      the primary is fixed, and an empty secondary replays only the binary logs that are left; load a dump of the primary into the new
      secondary

- name: bitnami-mongodb
  selector: >-
    app.kubernetes.io/name=mongodb, app.kubernetes.io/component in (mongodb, arbiter, hidden), app.kubernetes.io/instance,
    !pod-template-hash
  groupLabels: [app.kubernetes.io/instance, app.kubernetes.io/name]
  groups:
    # The image adds a hidden member without a vote.
    - {name: voters, quorum: Majority, selectors: [app.kubernetes.io/component!=hidden]}
    - {name: data nodes, quorum: AnyCopy, selectors: [app.kubernetes.io/component!=arbiter]}
  moves:
    rebuild: Unsupported
    why: >-
      the chart's first pod starts a new replica set if it is empty and finds no primary; step the member down, delete its claim and
      its pod by hand, and wait until it is SECONDARY

- name: bitnami-mongodb-sharded
  # The config servers are one StatefulSet, and need no recogniser.
  selector: >-
    app.kubernetes.io/name=mongodb-sharded, app.kubernetes.io/component in (shardsvr, shardsvr-arbiter), app.kubernetes.io/instance,
    shard
  groupLabels: [app.kubernetes.io/instance, app.kubernetes.io/name, shard]
  groups:
    - {name: voters, quorum: Majority}
    - {name: data nodes, quorum: AnyCopy, selectors: [app.kubernetes.io/component=shardsvr]}
  moves:
    rebuild: Unsupported
    why: >-
      the chart's first pod starts a new replica set if it is empty and finds no primary; step the member down, delete its claim and
      its pod by hand, and wait until it is SECONDARY

- name: bitnami-redis
  selector: >-
    app.kubernetes.io/name in (redis, valkey), app.kubernetes.io/component in (master, primary, replica, node),
    app.kubernetes.io/instance, !pod-template-hash, !pod-template-generation
  groupLabels: [app.kubernetes.io/instance, app.kubernetes.io/name]
  primarySelector: app.kubernetes.io/component in (master, primary)
  groups:
    # With Sentinel there is one set, and each of its pods is a server and a sentinel.
    - {name: sentinels, quorum: Majority, selectors: [app.kubernetes.io/component=node]}
    - {name: servers, quorum: AnyCopy, selectors: [app.kubernetes.io/component!=node]}
  moves:
    rebuild: DeleteClaims
    readyTooSoon: true # A replica answers its probe while it waits for the master's data.
    except: app.kubernetes.io/component!=replica
    why: >-
      it is or may be the master, and the replicas of an empty one would copy that; with Sentinel, fail over from it and rebuild it by
      hand, and otherwise restore a backup into a new release

- name: bitnami-redis-cluster
  selector: >-
    app.kubernetes.io/name in (redis-cluster, valkey-cluster), app.kubernetes.io/instance, helm.sh/chart,
    !app.kubernetes.io/component, !pod-template-hash
  groupLabels: [app.kubernetes.io/instance, app.kubernetes.io/name]
  groups:
    - {name: nodes, quorum: AnyCopy}
  shards: {primaries: Majority}
  # As redis-cli --cluster create pairs hosts that all differ. The first are the masters. The others queue, with the first of
  # them last, and each master takes its replicas from the head. Any that are left go to the masters in turn.
  # It makes no cluster of under three masters, so under six nodes have no replicas.
  shardOf: |
    cel.bind(replicas, int(env[?"REDIS_CLUSTER_REPLICAS"].or(env[?"VALKEY_CLUSTER_REPLICAS"]).orValue(size < 6 ? "0" : "1")),
      cel.bind(masters, math.greatest(size / (replicas + 1), 1),
        cel.bind(turn, ordinal == masters ? size - masters - 1 : ordinal - masters - 1,
          ordinal < masters ? ordinal :
          turn < masters * replicas ? turn / replicas :
          (turn - masters * replicas) % masters)))
  moves:
    rebuild: Unsupported
    why: >-
      an empty node has a new ID, and is not part of the cluster; fail over from it, rebuild it by hand, and use CLUSTER FORGET, MEET
      and REPLICATE

- name: bitnami-kafka
  selector: >-
    app.kubernetes.io/name=kafka, app.kubernetes.io/part-of=kafka, app.kubernetes.io/component in (controller-eligible, broker),
    app.kubernetes.io/instance
  groupLabels: [app.kubernetes.io/instance, app.kubernetes.io/name]
  groups:
    # No label says whether the controllers are brokers too, so the brokers are spread both without them and with them.
    - {name: controllers, quorum: Majority, selectors: [app.kubernetes.io/component=controller-eligible]}
    - {name: brokers, quorum: Sharded, selectors: [app.kubernetes.io/component=broker]}
    - {name: nodes, quorum: Sharded}
  moves:
    rebuild: Unsupported
    why: >-
      a controller must not forget its vote, and nothing shows when a broker is in sync; reassign a broker's partitions, and then
      delete its claim and its pod

- name: bitnami-elasticsearch
  selector: >-
    app.kubernetes.io/name in (elasticsearch, opensearch), app.kubernetes.io/component in (master, data), app.kubernetes.io/instance,
    !pod-template-hash
  groupLabels: [app.kubernetes.io/instance, app.kubernetes.io/name]
  groups:
    - {name: masters, quorum: Majority, selectors: [app.kubernetes.io/component=master]}
    - {name: data nodes, quorum: Sharded, selectors: [app.kubernetes.io/component=data]}
  moves:
    rebuild: Unsupported
    why: >-
      nothing in Kubernetes shows that the shards have other copies; exclude the node from allocation, wait until it is empty, and
      then delete its claim and its pod

# Grafana's charts make a StatefulSet for each of three zones, which holds one whole copy. Only then do pods have rollout-group.
# Mimir's also allows two zones, with Kafka in front.

- name: mimir-zones
  selector: rollout-group, zone, app.kubernetes.io/component in (ingester, alertmanager), app.kubernetes.io/instance, app.kubernetes.io/name
  groupLabels: [app.kubernetes.io/instance, app.kubernetes.io/name, app.kubernetes.io/component]
  groups:
    - {name: replicas, quorum: Majority}
  copies: {label: zone, count: 2}
  moves:
    rebuild: Unsupported
    why: >-
      the recent data of an ingester is not copied back to an empty one, and Berth cannot tell that of an Alertmanager; flush and shut
      an ingester down through its HTTP API, and then delete its claim and its pod

- name: mimir-store-gateway-zones
  selector: rollout-group, zone, app.kubernetes.io/component=store-gateway, app.kubernetes.io/instance, app.kubernetes.io/name
  groupLabels: [app.kubernetes.io/instance, app.kubernetes.io/name, app.kubernetes.io/component]
  groups:
    - {name: store gateways, quorum: AnyCopy}
  copies: {label: zone, count: 2}
  moves:
    rebuild: DeleteClaims
    caughtUp: "true" # It is ready only once it has loaded its blocks from the object store.

- name: loki-zones
  selector: rollout-group, name, app.kubernetes.io/component=ingester, app.kubernetes.io/instance, app.kubernetes.io/name
  groupLabels: [app.kubernetes.io/instance, app.kubernetes.io/name, app.kubernetes.io/component]
  groups:
    - {name: ingesters, quorum: Majority}
  copies: {label: name, count: 3}
  moves:
    rebuild: Unsupported
    why: >-
      an ingester's recent data is not copied back to an empty one; flush and shut it down through its HTTP API, and then delete its
      claim and its pod

- name: mimir
  selector: >-
    app.kubernetes.io/name=mimir, app.kubernetes.io/component in (ingester, alertmanager, store-gateway), app.kubernetes.io/instance,
    !rollout-group, !pod-template-hash
  groupLabels: [app.kubernetes.io/instance, app.kubernetes.io/name, app.kubernetes.io/component]
  groups:
    # A write goes to three members, and needs two.
    - {name: replicas, quorum: Majority, selectors: [app.kubernetes.io/component!=store-gateway]}
    - {name: store gateways, quorum: Sharded, selectors: [app.kubernetes.io/component=store-gateway]}
  moves:
    rebuild: DeleteClaims
    caughtUp: "true" # As above. Only store gateways are rebuilt.
    except: app.kubernetes.io/component!=store-gateway
    why: >-
      the recent data of an ingester is not copied back to an empty one, and Berth cannot tell that of an Alertmanager; flush and shut
      an ingester down through its HTTP API, and then delete its claim and its pod

- name: loki
  selector: >-
    app.kubernetes.io/name in (loki, enterprise-logs), app.kubernetes.io/component in (ingester, write, single-binary),
    app.kubernetes.io/instance, !rollout-group, !pod-template-hash
  groupLabels: [app.kubernetes.io/instance, app.kubernetes.io/name, app.kubernetes.io/component]
  groups:
    - {name: ingesters, quorum: Majority} # A write goes to three, and needs two.
  moves:
    rebuild: Unsupported
    why: >-
      an ingester's recent data is not copied back to an empty one; flush and shut it down through its HTTP API, and then delete its
      claim and its pod
