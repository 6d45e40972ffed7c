package recognise_test

import (
	"slices"
	"strings"
	"testing"
	"time"

	v1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"berth.dev/berth/internal/model/recognise"
	berthconfig "berth.dev/berth/pkg/apis/config/v1"
)

// withStatus makes an operator's resource from the YAML of its annotations and its status.
func withStatus(t *testing.T, annotations, status string) *unstructured.Unstructured {
	t.Helper()
	object := resource(t, "", "")
	if annotations != "" {
		object.Object["metadata"] = parseYAML(t, "{name: db, annotations: {"+annotations+"}}")
	}
	if status != "" {
		object.Object["status"] = parseYAML(t, "{"+status+"}")
	}
	return object
}

// The list is here so that nobody makes a database's claims deletable in passing.
func TestEveryBuiltInSaysHowAMemberIsRebuilt(t *testing.T) {
	var rebuilt []string
	for _, r := range compile(t, "") {
		switch {
		case r.Moves == nil:
			t.Errorf("%s has no moves", r.Name)
		case r.Moves.Rebuild != berthconfig.RebuildUnsupported:
			rebuilt = append(rebuilt, r.Name)
		}
		if r.Moves != nil && r.Moves.Why != "" && !strings.Contains(r.Moves.Why, "; ") {
			t.Errorf("%s does not give both a cause and a remedy: %s", r.Name, r.Moves.Why)
		}
	}
	want := []string{
		"cloudnative-pg", "berth-postgres", "zalando", "crunchy", "percona-xtradb", "percona-mongodb", "strimzi", "eck",
		"bitnami-postgresql", "bitnami-redis", "mimir-store-gateway-zones", "mimir",
	}
	if !slices.Equal(rebuilt, want) {
		t.Errorf("those that are rebuilt are %v, want %v", rebuilt, want)
	}
}

func TestWhichPodsCannotBeRebuilt(t *testing.T) {
	const kafka = "strimzi.io/cluster=db strimzi.io/component-type=kafka "
	set := compile(t, acme)
	for labels, want := range map[string]string{
		"app=acme db=db": "give it moves.rebuild",
		"cnpg.io/cluster=db cnpg.io/instanceName=db-1":                    "",
		"etcd.planetscale.com/lockserver=db etcd.planetscale.com/index=1": "etcdctl member remove",

		kafka + "strimzi.io/broker-role=true strimzi.io/controller-role=false": "",
		kafka + "strimzi.io/broker-role=true strimzi.io/controller-role=true":  "forgotten its vote",
		kafka + "strimzi.io/broker-role=false strimzi.io/controller-role=true": "forgotten its vote",

		chart("postgresql", "read"):     "",
		chart("postgresql", "primary"):  "primary is fixed",
		chart("redis", "replica"):       "",
		chart("redis", "master"):        "may be the master",
		chart("valkey", "primary"):      "may be the master",
		chart("redis", "node"):          "may be the master",
		chart("mimir", "store-gateway"): "",
		chart("mimir", "ingester"):      "not copied back",
		chart("mimir", "alertmanager"):  "not copied back",
	} {
		match, role := set.Pod("db-1", parseLabels(labels))
		if role != recognise.Member {
			t.Fatalf("%s is no member", labels)
		}
		got := match.Recogniser.CannotRebuild(parseLabels(labels))
		if (got == "") != (want == "") || !strings.Contains(got, want) {
			t.Errorf("%s: got %q, want %q", labels, got, want)
		}
	}
}

func TestWhatShowsThatAMemberHasCaughtUp(t *testing.T) {
	type caughtUpCase struct {
		name, recogniser string
		// status is the resource's, and patroni the pod's annotation.
		status, patroni string
		want            bool
	}
	mongo := func(member, state string) string {
		return "replsets: {rs0: {members: {" + member + ": {name: 'db-1.db-rs0:27017', stateStr: " + state + "}}}}"
	}
	cases := []caughtUpCase{
		{name: "a secondary", recogniser: "percona-mongodb", status: mongo("db-1", "SECONDARY"), want: true},
		{name: "a primary", recogniser: "percona-mongodb", status: mongo("db-1", "PRIMARY"), want: true},
		{name: "an arbiter", recogniser: "percona-mongodb", status: mongo("db-1", "ARBITER"), want: true},
		{name: "an initial sync", recogniser: "percona-mongodb", status: mongo("db-1", "STARTUP2")},
		{name: "another member", recogniser: "percona-mongodb", status: mongo("db-2", "SECONDARY")},
		{name: "no members", recogniser: "percona-mongodb", status: "replsets: {rs0: {ready: 3}}"},
		{name: "no status", recogniser: "percona-mongodb"},
		{name: "green", recogniser: "eck", status: "health: green", want: true},
		{name: "yellow", recogniser: "eck", status: "health: yellow"},
		{name: "no status", recogniser: "eck"},
		{name: "ready", recogniser: "percona-xtradb", want: true},
		{name: "ready", recogniser: "mimir", want: true},
		{name: "ready", recogniser: "mimir-store-gateway-zones", want: true},
	}
	for state, want := range map[string]bool{
		`{"state":"running","role":"primary","xlog_location":67108960,"timeline":1}`:     true,
		`{"state":"running","role":"master"}`:                                            true,
		`{"state":"running","role":"replica","replication_state":"streaming"}`:           true,
		`{"state":"running","role":"replica","replication_state":"in archive recovery"}`: false,
		`{"state":"running","role":"replica"}`:                                           false,
		`{"state":"creating replica","role":"uninitialized"}`:                            false,
		`{"state":"stopped","role":"primary"}`:                                           false,
		"":                                                                               false,
	} {
		cases = append(cases,
			caughtUpCase{name: state, recogniser: "zalando", patroni: state, want: want},
			caughtUpCase{name: state, recogniser: "crunchy", patroni: state, want: want})
	}

	set := compile(t, "")
	for _, c := range cases {
		pod := &v1.Pod{ObjectMeta: metav1.ObjectMeta{Name: "db-1", Labels: parseLabels("app.kubernetes.io/replset=rs0")}}
		if c.patroni != "" {
			pod.Annotations = map[string]string{"status": c.patroni}
		}
		got, err := set.Named(c.recogniser).CaughtUp(withStatus(t, "", c.status), pod)
		if err != nil || got != c.want {
			t.Errorf("%s, %s: got %t and the error %v, want %t", c.recogniser, c.name, got, err, c.want)
		}
	}
}

func TestWhatAnOperatorIsBusyWith(t *testing.T) {
	const healthy = "phase: Cluster in healthy state, currentPrimary: db-1, targetPrimary: db-1"
	set := compile(t, "")
	for _, c := range []struct{ recogniser, annotations, status, want string }{
		{recogniser: "cloudnative-pg", status: healthy},
		{recogniser: "cloudnative-pg", status: healthy, annotations: "cnpg.io/fencedInstances: '[]'"},
		{recogniser: "cloudnative-pg", status: healthy, annotations: `cnpg.io/fencedInstances: '["db-2"]'`, want: "it has fenced instances"},
		{recogniser: "cloudnative-pg", annotations: "cnpg.io/reconciliationLoop: disabled", want: "its reconciliation is disabled"},
		{recogniser: "cloudnative-pg", status: strings.Replace(healthy, "db-1", "db-2", 1), want: "its primary is changing"},
		{recogniser: "cloudnative-pg", status: "phase: Upgrading cluster", want: "Upgrading cluster"},
		{recogniser: "cloudnative-pg", want: "it has no phase yet"},
		{recogniser: "eck", status: "phase: Ready"},
		{recogniser: "eck", status: "phase: MigratingData", want: "its phase is MigratingData"},
		{recogniser: "eck", want: "its phase is unknown"},
	} {
		got, err := set.Named(c.recogniser).Busy(withStatus(t, c.annotations, c.status))
		if err != nil || got != c.want {
			t.Errorf("%+v: got %q and the error %v", c, got, err)
		}
	}
}

func TestCloudNativePGIsAskedForAPrimaryAsItsPluginAsks(t *testing.T) {
	heir := &v1.Pod{ObjectMeta: metav1.ObjectMeta{Name: "db-2"}}
	now := time.Date(2026, time.March, 4, 6, 6, 7, 8000, time.FixedZone("", 3600))
	patch, err := compile(t, "").Named("cloudnative-pg").Switchover(withStatus(t, "", "currentPrimary: db-1"), heir, now)
	if err != nil {
		t.Fatal(err)
	}
	const want = `{"status":{"phase":"Switchover in progress","phaseReason":"Switching over to db-2",` +
		`"targetPrimary":"db-2","targetPrimaryTimestamp":"2026-03-04T05:06:07.000008Z"}}`
	if got := asJSON(t, patch); got != want {
		t.Errorf("got %s, want %s", got, want)
	}
}

func TestAnExpressionThatFailsOnAnObjectNamesItself(t *testing.T) {
	r := compile(t, `[{name: acme, selector: app=acme, groupLabels: [db], groups: [{name: nodes, quorum: Majority}],
		size: {resource: dbs.v1.example.com, members: '[]'},
		moves: {rebuild: DeleteClaims, caughtUp: object.status.x, busy: object.status.x, switchover: object.status.x}}]`).Named("acme")
	for _, status := range []string{"", "x: 3"} {
		object := withStatus(t, "", status)
		_, caughtUpErr := r.CaughtUp(object, &v1.Pod{})
		_, busyErr := r.Busy(object)
		_, switchoverErr := r.Switchover(object, &v1.Pod{}, time.Time{})
		for name, err := range map[string]error{"caughtUp": caughtUpErr, "busy": busyErr, "switchover": switchoverErr} {
			if want := "moves." + name + " of recogniser acme"; err == nil || !strings.Contains(err.Error(), want) {
				t.Errorf("with the status {%s}, got %v, want %s", status, err, want)
			}
		}
	}
}
