package recognise_test

import (
	"fmt"
	"strings"
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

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
	"vt/", "planetscale.com/",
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
	etcd    = "vt/component=etcd vt/cluster=db etcd.planetscale.com/lockserver=db-etcd "
	house   = "chi/app=chop chi/chi=db chi/cluster=main "
	keeper  = "chk/app=chop chk/chk=db chk/cluster=main "
	elastic = "common.k8s.elastic.co/type=elasticsearch es/cluster-name=db "
	cass    = "app/managed-by=cass-operator cass/cluster=db cass/datacenter=dc1 "
)

// pods gives, for each recogniser, the labels of pods and what they are, without the recogniser's name.
var pods = map[string][]struct{ name, labels, want string }{
	"cloudnative-pg": {
		{"instance", cnpg + "cnpg.io/instanceName=db-1 cnpg.io/podRole=instance", "db db-1: instances AnyCopy"},
		{"Job", cnpg + "cnpg.io/instanceName=db-2 cnpg.io/jobRole=join", "db db-2: instances AnyCopy"},
		{"pooler", cnpg + "cnpg.io/podRole=pooler", lookAlike},
		{"pgbench", "pgBenchJob=db", stranger},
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
		{"hot tier", elastic + "es/node-master=false es/node-data=false es/node-data_hot=true", "db p: data nodes Sharded"},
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
		{"node", "app/name=db app/part-of=rabbitmq app/component=rabbitmq", "db p: nodes Sharded"},
		{"the operator", "app/name=operator app/part-of=rabbitmq app/component=rabbitmq-operator", stranger},
		{"a set of one's own", "app/name=db app/part-of=rabbitmq", stranger},
	},
	"cass-operator": {
		{"node", cass + "cass/rack=r1", "db/dc1 p: nodes Sharded"},
		{"no rack", cass, lookAlike},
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
