# The operators that Berth knows, in the format of BerthPlacementArgs.recognisers. The first that takes a pod for a
# member decides. docs/reference/recognisers.md names the source that each was read from.
#
# To add one:
#   1. Data. Add an entry here. pkg/apis/config/v1/recogniser.go describes each field, and percona-xtradb is a small
#      example. If its selector matches another entry's pods too, put the narrower one first.
#   2. RBAC. If it has a size, give both the resource and the kind, as in the operator's CRD. Grant list and watch on the
#      resource in manifests/chart/templates/_rules.tpl, and run make generate.
#   3. Tests. Add the labels of the operator's real pods and claims to match_test.go, poolers and backup pods included.
#      Add a real spec to size_test.go, and to needs_test.go if it has size.needed.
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
    # The operator puts hibernation off until the cluster is healthy.
    members: |
      [{"count": object.spec.instances, "labels": {"cnpg.io/cluster": object.metadata.name},
        "stopped": object.metadata.?annotations[?"cnpg.io/hibernation"].orValue("") == "on" &&
          !object.?status.conditions.orValue([]).exists(c, c.?reason.orValue("") == "WaitingForHealthy")}]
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

- name: percona-xtradb
  selector: app.kubernetes.io/name=percona-xtradb-cluster
  groupLabels: [app.kubernetes.io/instance]
  groups:
    - {name: nodes, quorum: Majority, selectors: [app.kubernetes.io/component=pxc]}

- name: percona-mongodb
  selector: app.kubernetes.io/name=percona-server-mongodb
  groupLabels: [app.kubernetes.io/instance, app.kubernetes.io/replset]
  groups:
    - {name: voters, quorum: Majority, selectors: ["app.kubernetes.io/component in (mongod, cfg, hidden, arbiter)"]}
    - name: data nodes
      quorum: AnyCopy
      selectors: ["app.kubernetes.io/component in (mongod, cfg, hidden, nonVoting)"]
  size:
    resource: perconaservermongodbs.v1.psmdb.percona.com
    kind: PerconaServerMongoDB
    members: |
      (object.spec.replsets.map(rs, [rs.name, "mongod", rs]) +
        (object.spec.?sharding.enabled.orValue(false) ? [["cfg", "cfg", object.spec.sharding.configsvrReplSet]] : [])
      ).map(set, [
        [set[1], set[2].size],
        ["arbiter", set[2].?arbiter.enabled.orValue(false) ? set[2].arbiter.size : 0],
        ["hidden", set[2].?hidden.enabled.orValue(false) ? set[2].hidden.size : 0],
        ["nonVoting", set[2].?nonvoting.enabled.orValue(false) ? set[2].nonvoting.size : 0]
      ].map(part, {"count": part[1], "outside": part[0] == set[1] ? size(set[2].?externalNodes.orValue([])) : 0, "labels": {
        "app.kubernetes.io/instance": object.metadata.name,
        "app.kubernetes.io/replset": set[0],
        "app.kubernetes.io/component": part[0]}})).flatten()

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

- name: tidb-v1
  # The pods of TiDB's second operator carry these labels too.
  selector: app.kubernetes.io/name=tidb-cluster, !pingcap.com/managed-by
  groupLabels: [app.kubernetes.io/instance, app.kubernetes.io/component]
  groups:
    - {name: pd, quorum: Majority, selectors: [app.kubernetes.io/component=pd]}
    - {name: tikv, quorum: Sharded, selectors: [app.kubernetes.io/component=tikv]}

- name: vitess
  selector: planetscale.com/component
  groupLabels: [planetscale.com/cluster, planetscale.com/keyspace, planetscale.com/shard]
  memberLabels: [planetscale.com/tablet-uid]
  groups:
    - {name: tablets, quorum: AnyCopy, selectors: [planetscale.com/component=vttablet]}
  scaleDown: {removes: Highest, ordinalLabel: planetscale.com/tablet-index}
  claims: {selector: planetscale.com/component=vttablet}
  size:
    resource: vitessshards.v2.planetscale.com
    kind: VitessShard
    members: |
      object.spec.?tabletPools.orValue([]).map(pool, {"count": pool.replicas, "labels": {
        "planetscale.com/component": "vttablet",
        "planetscale.com/cluster": object.metadata.labels["planetscale.com/cluster"],
        "planetscale.com/keyspace": object.metadata.labels["planetscale.com/keyspace"],
        "planetscale.com/shard": object.metadata.labels["planetscale.com/shard"]}})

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
    members: '[{"count": 3, "labels": {"etcd.planetscale.com/lockserver": object.metadata.name}}]'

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
    # A shard is named by its index unless the layout lists it, and may have more or fewer replicas than the layout.
    members: |
      object.spec.?configuration.clusters.orValue([]).map(cluster,
        cel.bind(layout, cluster.?layout.orValue(dyn({})), cel.bind(shards, layout.?shards.orValue(dyn([])),
          lists.range(math.greatest(layout.?shardsCount.orValue(1), size(shards))).map(i,
            cel.bind(shard, shards[?i].orValue(dyn({})), {
              "count": math.greatest(1, size(shard.?replicas.orValue([])), size(layout.?replicas.orValue([])),
                shard.?replicasCount.orValue(has(shard.replicas) ? 1 : layout.?replicasCount.orValue(1))),
              "labels": {
                "clickhouse.altinity.com/chi": object.metadata.name,
                "clickhouse.altinity.com/cluster": cluster.name,
                "clickhouse.altinity.com/shard": shard.?name.orValue(string(i))}}))))).flatten()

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

- name: eck
  selector: common.k8s.elastic.co/type=elasticsearch
  groupLabels: [elasticsearch.k8s.elastic.co/cluster-name]
  groups:
    - {name: masters, quorum: Majority, selectors: [elasticsearch.k8s.elastic.co/node-master=true]}
    - name: data nodes
      quorum: Sharded
      selectors:
        - elasticsearch.k8s.elastic.co/node-data=true
        - elasticsearch.k8s.elastic.co/node-data_content=true
        - elasticsearch.k8s.elastic.co/node-data_hot=true
        - elasticsearch.k8s.elastic.co/node-data_warm=true
        - elasticsearch.k8s.elastic.co/node-data_cold=true
        - elasticsearch.k8s.elastic.co/node-data_frozen=true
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
            "elasticsearch.k8s.elastic.co/node-data": string(roles.exists(role, role.startsWith("data")))}})))

- name: cockroachdb
  # The chart calls the component cockroachdb, and the operator database. Under any other, it is a plain StatefulSet.
  selector: app.kubernetes.io/name=cockroachdb, app.kubernetes.io/component in (cockroachdb, database)
  groupLabels: [app.kubernetes.io/instance]
  groups:
    - {name: nodes, quorum: Sharded}

- name: rabbitmq
  selector: app.kubernetes.io/part-of=rabbitmq, app.kubernetes.io/component=rabbitmq
  groupLabels: [app.kubernetes.io/name]
  groups:
    - {name: nodes, quorum: Sharded}

- name: cass-operator
  selector: app.kubernetes.io/managed-by=cass-operator
  groupLabels: [cassandra.datastax.com/cluster, cassandra.datastax.com/datacenter]
  groups:
    - {name: nodes, quorum: Sharded, selectors: [cassandra.datastax.com/rack]}
  levels: [kubernetes.io/hostname] # Cassandra places its own racks.
