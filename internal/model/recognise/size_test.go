package recognise_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/yaml"

	"berth.dev/berth/internal/model/recognise"
)

// resource makes an object named db, with numbers decoded as a client would.
func resource(t *testing.T, labels, spec string) *unstructured.Unstructured {
	t.Helper()
	encoded, err := yaml.YAMLToJSON([]byte("{apiVersion: x/v1, kind: X, metadata: {name: db}, spec: {" + spec + "}}"))
	if err != nil {
		t.Fatal(err)
	}
	object := &unstructured.Unstructured{}
	if err := object.UnmarshalJSON(encoded); err != nil {
		t.Fatal(err)
	}
	object.SetLabels(parseLabels(labels))
	return object
}

// describeSizes gives "database[pool] groups=count" for each entry with members, and then any quorum and members outside.
func describeSizes(r *recognise.Recogniser, declared []recognise.Declared) string {
	var parts []string
	for _, d := range declared {
		var groups []string
		for i, g := range r.Groups {
			if d.Groups.Has(i) {
				groups = append(groups, strings.Fields(g.Name)[0])
			}
		}
		if d.Pool != "" {
			d.Database += "[" + d.Pool + "]"
		}
		if d.Count == 0 {
			continue
		}
		text := fmt.Sprintf("%s %s=%d %s", d.Database, strings.Join(groups, "+"), d.Count, d.Quorum)
		if d.Outside > 0 {
			text += fmt.Sprint("and ", d.Outside, " outside")
		}
		parts = append(parts, strings.TrimSpace(text))
	}
	return strings.Join(parts, ", ")
}

type sizeCase struct{ name, labels, spec, want string }

func clickHouse(name, layout, want string) sizeCase {
	return sizeCase{name, "", "configuration: {clusters: [{name: c, layout: {" + layout + "}}]}", want}
}

func nodeSet(name, config, want string) sizeCase {
	return sizeCase{name, "", "nodeSets: [{name: a, count: 3, config: {" + config + "}}]", want}
}

func instanceSet(name, roles, want string) sizeCase {
	const template = "template: {metadata: {labels: {app.kubernetes.io/instance: c, apps.kubeblocks.io/component-name: x}}}"
	return sizeCase{name, "", "replicas: 3, roles: [" + roles + "], " + template, want}
}

var sizes = map[string][]sizeCase{
	"cloudnative-pg": {
		{"three", "", "instances: 3, storage: {size: 1Gi}", "db instances=3"},
		{"negative", "", "instances: -1", ""},
	},
	"berth-postgres": {
		{"three", "", "instances: 3", "db instances=3 Majority"},
		{"two", "", "instances: 2", "db instances=2 AnyCopy"},
		{"asynchronous", "", "instances: 5, replication: Asynchronous", "db instances=5 AnyCopy"},
	},
	"crunchy": {
		{"two sets", "", "instances: [{name: a, replicas: 2}, {name: b}]", "db instances=2, db instances=1"},
	},
	"percona-mongodb": {
		{"plain", "", "replsets: [{name: rs0, size: 3}]", "db/rs0 voters+data=3"},
		{
			"every kind", "", `replsets: [{name: rs0, size: 4, arbiter: {enabled: true, size: 1},
				hidden: {enabled: true, size: 2}, nonvoting: {enabled: true, size: 5}}]`,
			"db/rs0 voters+data=4, db/rs0 voters=1, db/rs0 voters+data=2, db/rs0 data=5",
		},
		{
			"external", "", `replsets: [{name: rs0, size: 3, nonvoting: {enabled: true, size: 1},
				externalNodes: [{host: a, votes: 1}, {host: b, votes: 0}, {host: c}]}]`,
			"db/rs0 voters+data=3 and 1 outside, db/rs0 data=1 and 2 outside",
		},
		{
			"switched off", "", `sharding: {enabled: false, configsvrReplSet: {size: 3}},
				replsets: [{name: rs0, size: 3, arbiter: {enabled: false, size: 1}, nonvoting: {size: 3}}]`,
			"db/rs0 voters+data=3",
		},
		{
			"sharded", "", `sharding: {enabled: true, configsvrReplSet: {size: 3}, mongos: {size: 2}},
				replsets: [{name: rs0, size: 3}, {name: rs1, size: 5}]`,
			"db/rs0 voters+data=3, db/rs1 voters+data=5, db/cfg voters+data=3",
		},
	},
	"strimzi": {
		{"brokers", "strimzi.io/cluster=k", "replicas: 4, roles: [broker]", "k[db] brokers=4"},
		{"controllers", "strimzi.io/cluster=k", "replicas: 3, roles: [controller]", "k[db] controllers=3"},
		{"both", "strimzi.io/cluster=k", "replicas: 3, roles: [controller, broker]", "k[db] controllers+brokers=3"},
	},
	"tidb-v2-pd":   {{"three", "", "cluster: {name: c}, replicas: 3", "c/pd pd=3"}},
	"tidb-v2-tikv": {{"five", "", "cluster: {name: c}, replicas: 5", "c/tikv tikv=5"}},
	"vitess": {
		{
			"two pools", shard, "tabletPools: [{cell: a, type: replica, replicas: 2}, {cell: b, type: rdonly, replicas: 1}]",
			"db/shop/x-80 tablets=2, db/shop/x-80 read-only=1",
		},
		{"external", shard, "tabletPools: [{cell: a, type: externalmaster, replicas: 1}, {cell: a, type: externalrdonly, replicas: 2}]", ""},
		{"no pools", shard, "", ""},
	},
	"vitess-etcd": {{"always three", "", "", "db members=3"}, {"one of three", "", "localMemberIndex: 2", "db members=1 and 2 outside"}},
	"clickhouse": {
		{"no clusters", "", "", ""},
		{"no layout", "", "configuration: {clusters: [{name: c}]}", "db/c/0 replicas=1"},
		clickHouse("counts", "shardsCount: 2, replicasCount: 3", "db/c/0 replicas=3, db/c/1 replicas=3"),
		clickHouse("listed replicas", "replicas: [{name: a}, {name: b}]", "db/c/0 replicas=2"),
		clickHouse("listed shards",
			"replicasCount: 3, shards: [{name: a}, {replicasCount: 1}, {name: z, replicas: [{}, {}]}]",
			"db/c/a replicas=3, db/c/1 replicas=1, db/c/z replicas=2"),
		clickHouse("more shards than listed", "shardsCount: 2, shards: [{name: a, replicasCount: 2}]",
			"db/c/a replicas=2, db/c/1 replicas=2"),
		clickHouse("as deep as the deepest shard", "shards: [{replicasCount: 3}, {}]", "db/c/0 replicas=3, db/c/1 replicas=3"),
		clickHouse("as deep as the longest list", "shards: [{}, {replicas: [{}, {}]}]", "db/c/0 replicas=2, db/c/1 replicas=2"),
		clickHouse("a count before a list", "shards: [{replicasCount: 1, replicas: [{}, {}]}]", "db/c/0 replicas=1"),
		clickHouse("as wide as the widest replica", "replicas: [{shardsCount: 2}, {}]", "db/c/0 replicas=2, db/c/1 replicas=2"),
		clickHouse("as wide as the longest list", "replicas: [{shards: [{}, {}]}]", "db/c/0 replicas=1, db/c/1 replicas=1"),
		clickHouse("zero is no number", "shardsCount: 0, replicasCount: 2, shards: [{replicasCount: 0}]", "db/c/0 replicas=2"),
	},
	"clickhouse-keeper": {
		{"no layout", "", "configuration: {clusters: [{name: c}]}", "db/c keepers=1"},
		clickHouse("count", "replicasCount: 3", "db/c keepers=3"),
		clickHouse("listed", "replicas: [{}, {}, {}]", "db/c keepers=3"),
	},
	"eck": {
		{"no config", "", "nodeSets: [{name: a, count: 3}, {name: b}]", "db masters+data=3"},
		nodeSet("other settings", "node.store.allow_mmap: false", "db masters+data=3"),
		nodeSet("masters", "node.roles: [master]", "db masters=3"),
		nodeSet("nested", "node: {roles: [data_hot, ingest]}", "db hot=3"),
		nodeSet("hot and content", "node.roles: [master, data_hot, data_content]", "db masters+hot=3"),
		nodeSet("colder tiers", "node.roles: [data_warm, data_cold, data_frozen]", "db warm+cold+frozen=3"),
		nodeSet("content", "node.roles: [data_content]", "db content=3"),
		nodeSet("coordinating", "node.roles: []", ""),
		nodeSet("older settings", "node.master: false, node.data: true", "db data=3"),
		nodeSet("older settings, nested", "node: {data: false}", "db masters=3"),
		nodeSet("older settings, quoted", "node.master: 'false'", "db data=3"),
	},
	"clickhouse-inc": {
		{"defaults", "", "", "db-clickhouse/0 replicas=3"},
		{"two shards", "", "shards: 2, replicas: 2", "db-clickhouse/0 replicas=2, db-clickhouse/1 replicas=2"},
	},
	"clickhouse-inc-keeper": {{"defaults", "", "", "db-keeper keepers=3"}, {"five", "", "replicas: 5", "db-keeper keepers=5"}},
	"kubeblocks": {
		instanceSet("roles that vote", "{name: leader, participatesInQuorum: true}, {name: learner}", "c/x replicas=3 Majority"),
		instanceSet("Raft's roles", "{name: leader}, {name: follower}", "c/x replicas=3 Majority"),
		instanceSet("roles that do not", "{name: primary, participatesInQuorum: false}, {name: secondary}", "c/x replicas=3 AnyCopy"),
		instanceSet("no roles", "", "c/x replicas=3 Majority"),
		{"of no cluster", "", "replicas: 3, template: {metadata: {labels: {app: x}}}", ""},
	},
	"valkey-operator": {
		{"a replica each", "", "shards: 2, replicas: 1", "db[0] nodes=2, db[1] nodes=2"},
		{"the newer field", "", "shards: 1, replicasPerShard: 2", "db[0] nodes=3"},
		{"no replicas", "", "shards: 1", "db[0] nodes=1"},
	},
	"mariadb-operator": {
		{"standalone", "", "", "db servers=1 AnyCopy"},
		{"replication", "", "replicas: 3, replication: {enabled: true}, galera: {enabled: false}", "db servers=3 AnyCopy"},
		{"Galera", "", "replicas: 3, galera: {enabled: true}", "db servers=3 Majority"},
	},
}

func TestSizes(t *testing.T) {
	for _, r := range compile(t, "") {
		if r.ReadsSize() != (len(sizes[r.Name]) > 0) {
			t.Errorf("recogniser %s must have cases if and only if it has a size", r.Name)
		}
		for _, c := range sizes[r.Name] {
			t.Run(r.Name+"/"+c.name, func(t *testing.T) {
				declared, err := r.Declare(resource(t, c.labels, strings.ReplaceAll(c.spec, "\t", " ")))
				if got := describeSizes(r, declared); err != nil || got != c.want {
					t.Errorf("got %q and error %v, want %q", got, err, c.want)
				}
			})
		}
	}
}

func TestSizeThatCannotBeEvaluated(t *testing.T) {
	for members, want := range map[string]string{
		`[{"count": object.spec.missing, "labels": {"db": "x"}}]`: "no such key",
		`[{"count": "three", "labels": {"db": "x"}}]`:             "count",
		`[{"replicas": 3, "labels": {"db": "x"}}]`:                "replicas",
		`[{"count": 3, "labels": {"database": "x"}}]`:             "groupLabels",
		`[{"quorum": "Most", "labels": {"db": "x"}}]`:             "Most",
		`object.spec.replicas`:                                    "conversion",
		`lists.range(2000).map(i, lists.range(2000))`:             "cost limit",
	} {
		t.Run(members, func(t *testing.T) {
			custom := strings.TrimSuffix(acme, "}]") + ", size: {resource: dbs.v1.example.com, members: '" + members + "'}}]"
			_, err := compile(t, custom).Named("acme").Declare(resource(t, "", "replicas: 3"))
			if err == nil || slices.ContainsFunc([]string{"recogniser acme", want}, func(phrase string) bool {
				return !strings.Contains(err.Error(), phrase)
			}) {
				t.Errorf("got %v, want an error that names the recogniser and %q", err, want)
			}
		})
	}
}
