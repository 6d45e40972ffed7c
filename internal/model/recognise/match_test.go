package recognise_test

import (
	"fmt"
	"strings"
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"

	"berth.dev/berth/internal/model/recognise"
	"berth.dev/berth/internal/model/survival"
)

const (
	stranger  = "stranger"
	lookAlike = "look-alike"
)

var prefixes = strings.NewReplacer(
	"app/", "app.kubernetes.io/", "pgo/", "postgres-operator.crunchydata.com/", "es/", "elasticsearch.k8s.elastic.co/",
	"chi/", "clickhouse.altinity.com/", "chk/", "clickhouse-keeper.altinity.com/", "cass/", "cassandra.datastax.com/",
	"vt/", "planetscale.com/", "ch/", "clickhouse.com/", "kb/", "apps.kubeblocks.io/",
)

// parseLabels reads "a=b c=d", with the short prefixes above.
func parseLabels(text string) map[string]string {
	labels := map[string]string{}
	for pair := range strings.FieldsSeq(prefixes.Replace(text)) {
		key, value, _ := strings.Cut(pair, "=")
		labels[key] = value
	}
	return labels
}

func describeGroups(r *recognise.Recogniser, groups survival.Groups) string {
	var names []string
	for i, g := range r.Groups {
		if groups.Has(i) {
			names = append(names, g.Name+" "+string(g.Quorum))
		}
	}
	return strings.Join(names, ", ")
}

// describePod gives "recogniser database member: groups" for a pod named p.
func describePod(set recognise.Set, labels string) string {
	switch m, role := set.Pod("p", parseLabels(labels)); role {
	case recognise.Stranger:
		return stranger
	case recognise.LookAlike:
		return lookAlike
	default:
		return fmt.Sprintf("%s %s %s: %s", m.Recogniser.Name, m.Database, m.Member, describeGroups(m.Recogniser, m.Groups))
	}
}

func tidbV1(component string) string {
	return "app/name=tidb-cluster app/managed-by=tidb-operator app/instance=db app/component=" + component
}

func tidbV2(component string) string {
	return tidbV1(component) + " pingcap.com/managed-by=tidb-operator pingcap.com/cluster=db pingcap.com/component=" +
		component + " pingcap.com/instance=" + component + "-x7"
}

const (
	cnpg    = "cnpg.io/cluster=db app/name=postgresql app/managed-by=cloudnative-pg "
	crunchy = "pgo/cluster=db "
	xtradb  = "app/name=percona-xtradb-cluster app/instance=db "
	mongo   = "app/name=percona-server-mongodb app/instance=db "
	kafka   = "strimzi.io/cluster=db strimzi.io/kind=Kafka strimzi.io/component-type="
	shard   = "vt/cluster=db vt/keyspace=shop vt/shard=x-80 "
	tablet  = shard + "vt/component=vttablet vt/tablet-uid=1 vt/tablet-type="
	etcd    = "vt/component=etcd vt/cluster=db etcd.planetscale.com/lockserver=db-etcd "
	house   = "chi/app=chop chi/chi=db chi/cluster=main "
	keeper  = "chk/app=chop chk/chk=db chk/cluster=main "
	elastic = "common.k8s.elastic.co/type=elasticsearch es/cluster-name=db "
	cass    = "app/managed-by=cass-operator cass/cluster=db cass/datacenter=dc1 "
)

const (
	houseInc = "app=db-clickhouse app/instance=db-clickhouse "
	blocks   = "app/managed-by=kubeblocks app/instance=db "
	workload = "workloads.kubeblocks.io/managed-by=InstanceSet workloads.kubeblocks.io/instance=db-redis"
	valkey   = "app/name=valkey app/instance=db-2-1 app/component=valkey-node app/managed-by=valkey-operator "
	// deployed is the label that a Deployment adds.
	deployed = " pod-template-hash=5b5dc5c6d9"
)

// chart gives the labels that charts usually write, for the release db. The component may be empty.
func chart(name, component string) string {
	labels := "app/instance=db app/managed-by=Helm app/name=" + name + " helm.sh/chart=" + name + "-1.0.0"
	if component == "" {
		return labels
	}
	return labels + " app/component=" + component
}

// zoned gives the labels that all Grafana's charts write for a zone.
func zoned(name, component string) string {
	return chart(name, component) + " rollout-group=" + component + " name=" + component + "-zone-a"
}

// pods gives, for each recogniser, the labels of pods and what they are, without the recogniser's name.
var pods = map[string][]struct{ name, labels, want string }{
	"cloudnative-pg": {
		{"instance", cnpg + "cnpg.io/instanceName=db-1 cnpg.io/podRole=instance", "db db-1: instances AnyCopy"},
		{"Job", cnpg + "cnpg.io/instanceName=db-2 cnpg.io/jobRole=join", "db db-2: instances AnyCopy"},
		{"pooler", cnpg + "cnpg.io/podRole=pooler", lookAlike},
		{"pgbench", "pgBenchJob=db", stranger},
	},
	"berth-postgres": {
		{"instance", "berth.dev/postgres-cluster=db berth.dev/role=replica", "db p: instances Majority"},
	},
	"zalando": {
		{"instance", "application=spilo cluster-name=db team=a", "db p: instances AnyCopy"},
		{"pooler", "application=db-connection-pooler cluster-name=db spilo-role=master", lookAlike},
		{"backup", "application=spilo-logical-backup cluster-name=db", lookAlike},
		{"renamed label", "application=spilo version=db", stranger},
		{"another application", "application=web cluster-name=db", stranger},
	},
	"crunchy": {
		{"instance", crunchy + "pgo/data=postgres pgo/instance=db-a-x7kq", "db db-a-x7kq: instances AnyCopy"},
		{"restore", crunchy + "pgo/pgbackrest-restore= pgo/startup-instance=db-a-x7kq", "db db-a-x7kq: instances AnyCopy"},
		{"restore of no instance", crunchy + "pgo/pgbackrest-restore=", lookAlike},
		{"repository host", crunchy + "pgo/data=pgbackrest", lookAlike},
		{"PgBouncer", crunchy + "pgo/role=pgbouncer", lookAlike},
		{"pgAdmin", crunchy + "pgo/data=pgadmin", lookAlike},
		{"backup", crunchy + "pgo/pgbackrest-backup=manual", lookAlike},
		{"move", crunchy + "pgo/move-job=", lookAlike},
	},
	"percona-xtradb": {
		{"node", xtradb + "app/component=pxc", "db p: nodes Majority"},
		{"HAProxy", xtradb + "app/component=haproxy", lookAlike},
		{"ProxySQL", xtradb + "app/component=proxysql", lookAlike},
		{"restore", xtradb + "percona.com/restore-job-name=r", lookAlike},
	},
	"percona-mongodb": {
		{"mongod", mongo + "app/replset=rs0 app/component=mongod", "db/rs0 p: voters Majority, data nodes AnyCopy"},
		{"config server", mongo + "app/replset=cfg app/component=cfg", "db/cfg p: voters Majority, data nodes AnyCopy"},
		{"hidden", mongo + "app/replset=rs1 app/component=hidden", "db/rs1 p: voters Majority, data nodes AnyCopy"},
		{"arbiter", mongo + "app/replset=rs0 app/component=arbiter", "db/rs0 p: voters Majority"},
		{"no vote", mongo + "app/replset=rs0 app/component=nonVoting", "db/rs0 p: data nodes AnyCopy"},
		{"mongos", mongo + "app/component=mongos", lookAlike},
		{"search", mongo + "app/replset=rs0 app/component=search", lookAlike},
	},
	"strimzi": {
		{"broker", kafka + "kafka strimzi.io/broker-role=true strimzi.io/controller-role=false", "db p: brokers Sharded"},
		{"controller", kafka + "kafka strimzi.io/controller-role=true", "db p: controllers Majority"},
		{
			"both", kafka + "kafka strimzi.io/broker-role=true strimzi.io/controller-role=true",
			"db p: controllers Majority, brokers Sharded",
		},
		{"entity operator", kafka + "entity-operator", lookAlike},
		{"Cruise Control", kafka + "cruise-control", lookAlike},
		{"Connect", kafka + "kafka-connect strimzi.io/controller=strimzipodset", lookAlike},
	},
	"tidb-v1": {
		{"PD", tidbV1("pd"), "db/pd p: pd Majority"},
		{"TiKV", tidbV1("tikv"), "db/tikv p: tikv Sharded"},
		{"TiDB", tidbV1("tidb"), lookAlike},
		{"discovery", tidbV1("discovery"), lookAlike},
	},
	"tidb-v2-pd":   {{"PD", tidbV2("pd"), "db/pd pd-x7: pd Majority"}, {"TiDB", tidbV2("tidb"), lookAlike}},
	"tidb-v2-tikv": {{"TiKV", tidbV2("tikv"), "db/tikv tikv-x7: tikv Sharded"}, {"TiCDC", tidbV2("ticdc"), lookAlike}},
	"vitess": {
		{"tablet", shard + "vt/component=vttablet vt/tablet-uid=2469", "db/shop/x-80 2469: tablets AnyCopy"},
		{"replica", tablet + "replica", "db/shop/x-80 1: tablets AnyCopy"},
		{"never promoted", tablet + "rdonly", "db/shop/x-80 1: read-only tablets AnyCopy"},
		{"external primary", tablet + "externalmaster", lookAlike},
		{"external replica", tablet + "externalreplica", lookAlike},
		{"external read-only", tablet + "externalrdonly", lookAlike},
		{"backup", shard + "vt/component=vtbackup vt/tablet-uid=1", lookAlike},
		{"vtorc", shard + "vt/component=vtorc", lookAlike},
		{"vtgate", "vt/cluster=db vt/component=vtgate", lookAlike},
	},
	"vitess-etcd": {
		{"member", etcd + "etcd.planetscale.com/index=2", "db-etcd 2: members Majority"},
		{"no index", etcd, lookAlike},
	},
	"clickhouse": {
		{"replica", house + "chi/shard=1 chi/replica=0", "db/main/1 0: replicas AnyCopy"},
		{"the operator", "chi/app=chop", lookAlike},
	},
	"clickhouse-keeper": {
		{"keeper", keeper + "chk/shard=0 chk/replica=2", "db/main 2: keepers Majority"},
		{"no replica", keeper, lookAlike},
	},
	"eck": {
		{"master", elastic + "es/node-master=true es/node-data=false", "db p: masters Majority"},
		{"every role", elastic + "es/node-master=true es/node-data=true", "db p: masters Majority, data nodes Sharded"},
		{"hot tier", elastic + "es/node-master=false es/node-data=false es/node-data_hot=true", "db p: hot nodes Sharded"},
		{"hot and content", elastic + "es/node-data_hot=true es/node-data_content=true", "db p: hot nodes Sharded"},
		{"content", elastic + "es/node-data_hot=false es/node-data_content=true", "db p: content nodes Sharded"},
		{"warm and cold", elastic + "es/node-data_warm=true es/node-data_cold=true", "db p: warm nodes Sharded, cold nodes Sharded"},
		{"frozen", elastic + "es/node-data_frozen=true", "db p: frozen nodes Sharded"},
		{"every tier", elastic + "es/node-data=true es/node-data_hot=true es/node-data_warm=true", "db p: data nodes Sharded"},
		{"coordinating", elastic + "es/node-master=false es/node-data=false", lookAlike},
		{"Kibana", "common.k8s.elastic.co/type=kibana", stranger},
	},
	"cockroachdb": {
		{"chart", "app/name=cockroachdb app/instance=db app/component=cockroachdb", "db p: nodes Sharded"},
		{"operator", "app/name=cockroachdb app/instance=db app/component=database", "db p: nodes Sharded"},
		{"init Job", "app/name=cockroachdb app/instance=db app/component=init", stranger},
		{"renamed component", "app/name=cockroachdb app/instance=db app/component=sql", stranger},
	},
	"rabbitmq": {
		{"node", "app/name=db app/part-of=rabbitmq app/component=rabbitmq", "db p: nodes Majority"},
		{"the operator", "app/name=operator app/part-of=rabbitmq app/component=rabbitmq-operator", stranger},
		{"a set of one's own", "app/name=db app/part-of=rabbitmq", stranger},
	},
	"cass-operator": {
		{"node", cass + "cass/rack=r1", "db/dc1 p: nodes Sharded"},
		{"no rack", cass, lookAlike},
	},
	"clickhouse-inc": {
		{"replica", houseInc + "ch/role=clickhouse-server ch/shard-id=1 ch/replica-id=2", "db-clickhouse/1 2: replicas AnyCopy"},
		{"version probe", houseInc + "ch/role=version-probe", stranger},
		{"Bitnami's chart", chart("clickhouse", "clickhouse") + " shard=0", stranger},
	},
	"clickhouse-inc-keeper": {
		{"keeper", "app/instance=db-keeper ch/role=clickhouse-keeper ch/keeper-replica-id=2", "db-keeper 2: keepers Majority"},
	},
	"kubeblocks": {
		{"replica", blocks + "kb/component-name=redis " + workload, "db/redis p: replicas Majority"},
		{"another component", blocks + "kb/component-name=redis-sentinel " + workload, "db/redis-sentinel p: replicas Majority"},
		{"a shard", blocks + "kb/component-name=shard-x7k kb/sharding-name=shard " + workload, "db/shard-x7k p: replicas Majority"},
		{
			"named like a chart", blocks + "app/name=mongodb app/component=mongodb kb/component-name=mongodb " + workload,
			"db/mongodb p: replicas Majority",
		},
		{"backup", blocks + "kb/component-name=redis dataprotection.kubeblocks.io/backup-name=b", stranger},
		{"an InstanceSet of one's own", workload, stranger},
	},
	"valkey-operator": {
		{"node", valkey + "valkey.io/cluster=db valkey.io/shard-index=2 valkey.io/node-index=1", "db db-2-1: nodes AnyCopy"},
		{"a node of no cluster", valkey, stranger},
		{"Hyperspike's operator", "app/name=valkey app/instance=db app/component=valkey", stranger},
	},
	"ot-redis-replication": {
		{"server", "app=db redis_setup_type=replication role=replication redis-role=master", "db p: servers AnyCopy"},
		{"standalone", "app=db redis_setup_type=standalone role=standalone", stranger},
	},
	"ot-redis-sentinel": {
		{"sentinel", "app=db-sentinel redis_setup_type=sentinel role=sentinel", "db-sentinel p: sentinels Majority"},
	},
	"ot-redis-cluster": {
		{"leader", "app=db-leader redis_setup_type=cluster role=leader", "db p: leaders Majority, nodes AnyCopy"},
		{"follower", "app=db-follower redis_setup_type=cluster role=follower", "db p: nodes AnyCopy"},
		{"named like a leader", "app=db-leader-follower redis_setup_type=cluster role=follower", "db-leader p: nodes AnyCopy"},
		{"app from the resource's labels", "app=shop redis_setup_type=cluster role=follower", "shop p: nodes AnyCopy"},
		{"from its chart", chart("redis-cluster", "") + " app=db-follower redis_setup_type=cluster role=follower", "db p: nodes AnyCopy"},
		{"another leader", "app=db-leader role=leader", stranger},
	},
	"mariadb-operator": {
		{"server", "app/name=mariadb app/instance=db", "db p: servers Majority"},
		{"MaxScale", "app/name=maxscale app/instance=db", stranger},
		{"exporter", "app/name=exporter app/instance=db-metrics", stranger},
		{"another chart", chart("mariadb", ""), stranger},
		{"a Deployment", "app/name=mariadb app/instance=db " + deployed, stranger},
		{"no instance", "app/name=mariadb", stranger},
	},
	"bitnami-postgresql": {
		{"primary", chart("postgresql", "primary"), "db/postgresql p: servers AnyCopy"},
		{"read replica", chart("postgresql", "read"), "db/postgresql p: servers AnyCopy"},
		{"backup", chart("postgresql", "pg_dumpall"), stranger},
		{"another maker's", chart("postgresql", "postgresql"), stranger},
		{"another maker's, without components", chart("postgresql", ""), stranger},
		{"a Deployment", chart("postgresql", "primary") + deployed, stranger},
		{"no instance", "app/name=postgresql app/component=primary", stranger},
		{"an application of the release", chart("shop", "primary"), stranger},
	},
	"bitnami-postgresql-ha": {
		{"server", chart("postgresql-ha", "postgresql") + " role=data", "db/postgresql-ha p: voters Majority, data nodes AnyCopy"},
		{"without a role", chart("postgresql-ha", "postgresql"), "db/postgresql-ha p: voters Majority, data nodes AnyCopy"},
		{"witness", chart("postgresql-ha", "postgresql") + " role=witness", "db/postgresql-ha p: voters Majority"},
		{"Pgpool", chart("postgresql-ha", "pgpool") + deployed, stranger},
	},
	"bitnami-mysql": {
		{"primary", chart("mysql", "primary"), "db/mysql p: servers AnyCopy"},
		{"secondary", chart("mysql", "secondary"), "db/mysql p: servers AnyCopy"},
		{"MariaDB in the same release", chart("mariadb", "secondary"), "db/mariadb p: servers AnyCopy"},
		{"Galera", chart("mariadb-galera", ""), stranger},
		{"another maker's", chart("mysql", "database"), stranger},
	},
	"bitnami-mongodb": {
		{"mongod", chart("mongodb", "mongodb"), "db/mongodb p: voters Majority, data nodes AnyCopy"},
		{"arbiter", chart("mongodb", "arbiter"), "db/mongodb p: voters Majority"},
		{"hidden", chart("mongodb", "hidden"), "db/mongodb p: data nodes AnyCopy"},
		{"standalone", chart("mongodb", "mongodb") + deployed, stranger},
		{"another maker's", chart("mongodb", ""), stranger},
	},
	"bitnami-mongodb-sharded": {
		{"mongod", chart("mongodb-sharded", "shardsvr") + " shard=0", "db/mongodb-sharded/0 p: voters Majority, data nodes AnyCopy"},
		{"another shard's arbiter", chart("mongodb-sharded", "shardsvr-arbiter") + " shard=1", "db/mongodb-sharded/1 p: voters Majority"},
		{"config server", chart("mongodb-sharded", "configsvr"), stranger},
		{"mongos", chart("mongodb-sharded", "mongos"), stranger},
	},
	"bitnami-redis": {
		{"master", chart("redis", "master"), "db/redis p: servers AnyCopy"},
		{"replica", chart("redis", "replica"), "db/redis p: servers AnyCopy"},
		{"a DaemonSet's replica", chart("redis", "replica") + " pod-template-generation=1", stranger},
		{"with Sentinel", chart("redis", "node"), "db/redis p: sentinels Majority"},
		{"Valkey", chart("valkey", "primary"), "db/valkey p: servers AnyCopy"},
		{"another maker's", chart("redis", ""), stranger},
		{"an application's cache", chart("redis", "master") + deployed, stranger},
	},
	"bitnami-redis-cluster": {
		{"node", chart("redis-cluster", ""), "db/redis-cluster p: nodes AnyCopy"},
		{"Valkey", chart("valkey-cluster", ""), "db/valkey-cluster p: nodes AnyCopy"},
		{"another maker's", chart("redis-cluster", "master"), stranger},
		{"no chart", "app/name=redis-cluster app/instance=db", stranger},
	},
	"bitnami-kafka": {
		{"controller", chart("kafka", "controller-eligible") + " app/part-of=kafka", "db/kafka p: controllers Majority, nodes Sharded"},
		{"broker", chart("kafka", "broker") + " app/part-of=kafka", "db/kafka p: brokers Sharded, nodes Sharded"},
		{"provisioning", chart("kafka", "kafka-provisioning"), stranger},
		{"another maker's", chart("kafka", "broker"), stranger},
	},
	"bitnami-elasticsearch": {
		{"master", chart("elasticsearch", "master"), "db/elasticsearch p: masters Majority"},
		{"data", chart("opensearch", "data"), "db/opensearch p: data nodes Sharded"},
		{"coordinating", chart("elasticsearch", "coordinating-only"), stranger},
		{"OpenSearch's own chart", chart("opensearch", "opensearch-cluster-master"), stranger},
	},
	"mimir-zones": {
		{"ingester", zoned("mimir", "ingester") + " zone=zone-a", "db/mimir/ingester p: replicas Majority"},
		{"Alertmanager", zoned("mimir", "alertmanager") + " zone=zone-a", "db/mimir/alertmanager p: replicas Majority"},
		{"renamed", zoned("metrics", "ingester") + " zone=zone-a", "db/metrics/ingester p: replicas Majority"},
	},
	"mimir-store-gateway-zones": {
		{"store gateway", zoned("mimir", "store-gateway") + " zone=zone-a", "db/mimir/store-gateway p: store gateways AnyCopy"},
	},
	"loki-zones": {
		{"ingester", zoned("loki", "ingester"), "db/loki/ingester p: ingesters Majority"},
	},
	"mimir": {
		{"ingester", chart("mimir", "ingester"), "db/mimir/ingester p: replicas Majority"},
		{"a zone label of the user's", chart("mimir", "ingester") + " zone=eu", "db/mimir/ingester p: replicas Majority"},
		{"store gateway", chart("mimir", "store-gateway"), "db/mimir/store-gateway p: store gateways Sharded"},
		{"compactor", chart("mimir", "compactor"), stranger},
		{"distributor", chart("mimir", "distributor") + deployed, stranger},
	},
	"loki": {
		{"ingester", chart("loki", "ingester"), "db/loki/ingester p: ingesters Majority"},
		{"write", chart("loki", "write"), "db/loki/write p: ingesters Majority"},
		{"single binary", chart("enterprise-logs", "single-binary"), "db/enterprise-logs/single-binary p: ingesters Majority"},
		{"read", chart("loki", "read"), stranger},
		{"backend", chart("loki", "backend"), stranger},
	},
}

func TestPods(t *testing.T) {
	set := compile(t, "")
	for _, r := range set {
		if len(pods[r.Name]) == 0 {
			t.Errorf("recogniser %s has no cases", r.Name)
		}
	}
	for recogniser, cases := range pods {
		for _, c := range cases {
			t.Run(recogniser+"/"+c.name, func(t *testing.T) {
				want := c.want
				if want != stranger && want != lookAlike {
					want = recogniser + " " + want
				}
				if got := describePod(set, c.labels); got != want {
					t.Errorf("got %q, want %q", got, want)
				}
			})
		}
	}
}

func TestClaims(t *testing.T) {
	set := compile(t, "")
	const pool = kafka + "kafka strimzi.io/pool-name=a"
	for _, c := range []struct{ name, labels, want string }{
		{"db-1-wal", cnpg + "cnpg.io/instanceName=db-1 cnpg.io/pvcRole=PG_WAL", "cloudnative-pg db db-1"},
		{"db-a-x7kq-pgdata", crunchy + "pgo/instance=db-a-x7kq pgo/data=postgres", "crunchy db db-a-x7kq"},
		{"db-a-x7kq-big-tablespace", crunchy + "pgo/instance=db-a-x7kq pgo/data=big", "crunchy db db-a-x7kq"},
		{"db-snapshot", crunchy + "pgo/data=postgres", ""},
		{"db-repo1", crunchy + "pgo/data=pgbackrest", ""},
		{"data-db-a-3", pool, "strimzi db db-a-3"},
		{"data-12-db-a-3", pool, "strimzi db db-a-3"},
		{"logs-db-a-3", pool, ""},
		{"data-db-pd-x7", tidbV2("pd"), "tidb-v2-pd db/pd pd-x7"},
		{"data-db-tikv-x7", tidbV2("tikv"), "tidb-v2-tikv db/tikv tikv-x7"},
		{"data-db-tiflash-x7", tidbV2("tiflash"), ""},
		{"db-vttablet-2469", shard + "vt/component=vttablet vt/tablet-uid=2469", "vitess db/shop/x-80 2469"},
		{"db-vtbackup", shard + "vt/component=vtbackup vt/tablet-uid=1", ""},
		{"db-etcd-2", etcd + "etcd.planetscale.com/index=2", "vitess-etcd db-etcd 2"},
		{"data-chi-db-main-1-0-0", house + "chi/shard=1 chi/replica=0", "clickhouse db/main/1 0"},
		{"data-chk-db-main-0-2-0", keeper + "chk/replica=2", "clickhouse-keeper db/main 2"},
		{"db-vttablet-1", tablet + "externalreplica", ""},
		{"my-data-db-redis-1", blocks + "kb/component-name=redis kb/pod-name=db-redis-1 " + workload, "kubeblocks db/redis db-redis-1"},
		{"db-backup", blocks + "kb/component-name=redis", ""},
		{"valkey-db-2-1-data", valkey + "valkey.io/cluster=db valkey.io/shard-index=2", "valkey-operator db db-2-1"},
		{"pgdata-db-0", "application=spilo cluster-name=db", ""},
	} {
		t.Run(c.name, func(t *testing.T) {
			got := ""
			if m, ok := set.Claim(&metav1.ObjectMeta{Name: c.name, Labels: parseLabels(c.labels)}); ok {
				got = m.Recogniser.Name + " " + m.Database + " " + m.Member
			}
			if got != c.want {
				t.Errorf("got %q, want %q", got, c.want)
			}
		})
	}
}

func TestAJobThatFillsAMembersVolumeIsThatMember(t *testing.T) {
	set := compile(t, "")
	for pod, want := range map[string]string{
		"db-1":                           "db-1",
		"db-1-pb-init-x7k2q":             "db-1",
		"db-2-12-pb-init-x7k2q":          "db-2-12",
		"db-1-physicalbackup-init-x7k2q": "db-1",
		"db-1-pb-init-3":                 "db-1-pb-init-3",
	} {
		match, _ := set.Pod(pod, parseLabels("app/name=mariadb app/instance=db"))
		if match.Member != want {
			t.Errorf("pod %s is member %q, want %q", pod, match.Member, want)
		}
	}
}

func TestSelectorsFindEverySpellingOfADatabasesName(t *testing.T) {
	const cluster = "redis_setup_type=cluster "
	r := compile(t, "").Named("ot-redis-cluster")
	selector := r.Selectors(1, parseLabels(cluster+"app=db-leader role=leader"))[0]
	for pod, want := range map[string]bool{
		"app=db-leader role=leader":      true,
		"app=db-follower role=follower":  true,
		"app=db2-follower role=follower": false,
	} {
		if got := selector.Matches(labels.Set(parseLabels(cluster + pod))); got != want {
			t.Errorf("%s matches %s: %t", selector, pod, got)
		}
	}
}

// Every pod of a cluster is matched against every recogniser, and most are of no database.
func BenchmarkAStranger(b *testing.B) {
	set, err := recognise.New(nil, nil)
	if err != nil {
		b.Fatal(err)
	}
	podLabels := parseLabels(chart("shop", "web") + deployed)
	b.ReportAllocs()
	for b.Loop() {
		set.Pod("p", podLabels)
	}
}
