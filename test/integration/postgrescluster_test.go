package integration

import (
	"fmt"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/sets"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"berth.dev/berth/internal/postgres/patroni"
	berth "berth.dev/berth/pkg/apis/berth/v1alpha1"
	"berth.dev/berth/test/sandbox"
)

const threeInstances = `version: "16", instances: 3, `

func newDatabaseWorld(t *testing.T) *operatorWorld {
	t.Helper()
	w := newOperatorWorld(t, sandbox.Options{})
	w.startBerth(sandbox.BerthOptions{})
	w.addZones(zones{"a": 2, "b": 2, "c": 1})
	w.runKubectl("label", "namespace", w.namespace, "pod-security.kubernetes.io/enforce=restricted")
	return w
}

func TestAPostgresClusterKeepsItsDatabase(t *testing.T) {
	w := newDatabaseWorld(t)
	w.startOperator()
	w.step("a name that is taken blocks it", takeADatabasesName)
	w.step("three fields are enough", createADatabase)
	w.step("mistakes are refused when typed", mistypeADatabase)
	w.step("drift is undone", driftFromADatabase)
	w.step("volumes grow only if all can", growADatabase)
	w.step("it switches over on request, and for a cordon", switchADatabaseOver)
	w.step("a change waits for a move", changeADatabaseDuringAMove)
	w.step("it is found again after it was deleted", deleteADatabase)
}

func takeADatabasesName(w *operatorWorld) {
	w.runKubectl("create", "configmap", "db-config", "--namespace="+w.namespace)
	w.must(w.applyDatabase(threeInstances + "storageGB: 10"))
	w.awaitDatabase(berth.PostgresBlocked, "NameTaken")
	w.awaitEventAbout(w.namespace, "db", "NameTaken", "ConfigMap db-config was not made for this PostgresCluster")
	if w.has(w.namespace, "db", &appsv1.StatefulSet{}) || len(w.record(patroni.Config).Annotations) > 0 {
		w.t.Error("something was written")
	}
	w.runKubectl("delete", "configmap", "db-config", "--namespace="+w.namespace)
	w.runKubectl("label", "bpg", "db", "--namespace="+w.namespace, "try=now") // It would else wait for its next attempt.
}

func createADatabase(w *operatorWorld) {
	w.awaitDatabase(berth.PostgresRunning, "Current")
	w.wantSpread(w.instances(), byZone, 1, 1, 1)
	table := strings.Join(strings.Fields(w.runKubectl("get", "postgresclusters", "--namespace="+w.namespace)), " ")
	if !strings.Contains(table, "db 16 Running db-0 3 3") {
		w.t.Errorf("kubectl prints %s", table)
	}
	w.eventually("the application has its CA", func() bool { return len(w.secret(w.namespace, "db-app").Data["ca.crt"]) > 0 })
	app := w.secret(w.namespace, "db-app").Data
	want := fmt.Sprintf("postgresql://app:%s@db-rw.%s.svc:5432/app?sslmode=require", app["password"], w.namespace)
	if string(app["uri"]) != want {
		w.t.Errorf("the URI is %s", app["uri"])
	}
	if settings := w.instanceSettings(); !settings.Strict || settings.MayInitialise || len(settings.Zones) != 3 {
		w.t.Errorf("the settings are %+v", settings)
	}
	w.wantPlugin(0, []string{"audit", "--namespace=" + w.namespace}, "Safe", "3/3", "Majority")
}

func mistypeADatabase(w *operatorWorld) {
	const sized = threeInstances + "storageGB: 10, "
	for spec, phrase := range map[string]string{
		`version: "16", instances: 0, storageGB: 10`:                   "must be from 1 to 9",
		`version: "16", storageGB: 10`:                                 "spec.instances: Required",
		`version: "9.6", instances: 3, storageGB: 10`:                  "from 15 to 18",
		`version: "15", instances: 3, storageGB: 10`:                   "no downgrade",
		threeInstances + "storageGB: 9":                                "does not shrink",
		sized + "database: other":                                      "cannot be changed",
		sized + "owner: postgres":                                      "reserved",
		sized + `owner: "a\nb"`:                                        "no line break",
		sized + "resources: {limits: {memory: 64Mi}}":                  "at least 256Mi",
		sized + "resources: {requests: {cpu: 2}, limits: {cpu: 1}}":    "must not be above",
		sized + `parameters: {fsync: "off"}`:                           "commits could be lost",
		sized + `parameters: {synchronous_commit: "off"}`:              "set spec.replication",
		sized + `parameters: {max_connections: 999999}`:                "from 0 to 9999",
		sized + `parameters: {max_wal_senders: 3}`:                     "the standbys need them",
		sized + `parameters: {include: /etc/passwd}`:                   "must leave addresses, files",
		sized + `parameters: {"work_mem = 1\nfsync": "off"}`:           "name of a parameter",
		sized + `parameters: {work_mem: "1\nfsync = off"}`:             "on one line",
		sized + `parameters: {vacuum_failsafe_age: 99999999999999999}`: "in quotes",
	} {
		if err := w.applyDatabase(spec); err == nil || !strings.Contains(err.Error(), phrase) {
			w.t.Errorf("%s gave %v, want %q", spec, err, phrase)
		}
	}
	w.runKubectl("apply", "--dry-run=server", "--namespace="+w.namespace, "--filename=manifests/examples/postgrescluster.yaml")
}

func driftFromADatabase(w *operatorWorld) {
	state := func() string {
		const fields = "{range .items[*]}{.metadata.name} {.spec.selector} {.spec.replicas} {.spec.persistentVolumeClaimRetentionPolicy} " +
			"{.rules} {.spec.minAvailable} {.spec.moves} {.metadata.annotations.config}{end}"
		kinds := "statefulsets,services,roles,poddisruptionbudgets,placementpolicies,configmaps"
		return w.runKubectl("get", kinds, "--namespace="+w.namespace, "--selector="+berth.LabelPostgresCluster, "--output=jsonpath="+fields)
	}
	want := state()
	for _, command := range []string{
		`patch service db-rw --type=merge -p {"spec":{"selector":{"more":"labels"}}}`,
		`patch statefulset db --type=merge -p {"spec":{"persistentVolumeClaimRetentionPolicy":{"whenScaled":"Delete"}}}`,
		`annotate --overwrite configmap db-config config={"synchronous_mode":false}`,
		`delete service,role,poddisruptionbudget,placementpolicy --all --wait=false`,
	} {
		w.runKubectl(append([]string{"--namespace=" + w.namespace}, strings.Fields(command)...)...)
		w.eventually("this is undone: "+command, func() bool { return state() == want })
	}
}

func (w *operatorWorld) wantVolumes(size string) {
	w.t.Helper()
	const sizes = "--output=jsonpath={..storage}"
	got := strings.Fields(w.runKubectl("get", "statefulsets,persistentvolumeclaims", "--namespace="+w.namespace, sizes))
	if !sets.New(got...).Equal(sets.New(size)) {
		w.t.Errorf("the claims and their template have %v, want %s", got, size)
	}
}

func (w *operatorWorld) podIDs() (ids []string) {
	for _, pod := range w.instances() {
		ids = append(ids, string(pod.UID))
	}
	return ids
}

func growADatabase(w *operatorWorld) {
	before := w.podIDs()
	w.must(w.applyDatabase(threeInstances + "storageGB: 5000"))
	w.awaitDatabase(berth.PostgresRunning, "NoRoom")
	w.awaitEventAbout(w.namespace, "db", "NoRoom", "4990Gi needed")
	w.wantVolumes("10Gi")
	if err := w.applyDatabase(threeInstances + "storageGB: 9"); err == nil {
		w.t.Error("a refused growth lets it shrink")
	}

	w.runKubectl("create", "quota", "tight", "--namespace="+w.namespace, "--hard=requests.storage=25Gi")
	w.must(w.applyDatabase(threeInstances + "storageGB: 21"))
	w.awaitDatabase(berth.PostgresRunning, "NoRoom")
	w.wantVolumes("10Gi")
	w.runKubectl("delete", "quota", "tight", "--namespace="+w.namespace)

	w.must(w.applyDatabase(threeInstances + "storageGB: 20"))
	w.awaitDatabase(berth.PostgresRunning, "Current")
	w.wantVolumes("20Gi")
	if diff := cmp.Diff(before, w.podIDs()); diff != "" {
		w.t.Errorf("the pods (-before +after):\n%s", diff)
	}
}

func (w *operatorWorld) awaitPrimary(holds func(name string) bool) {
	w.t.Helper()
	w.eventually("the primary has changed", func() bool {
		w.actAsPatroni()
		d := w.database()
		return holds(d.Status.Primary) && d.Status.Switchover == nil && d.Annotations[berth.AnnotationSwitchoverTo] == ""
	})
}

func switchADatabaseOver(w *operatorWorld) {
	ask := func(to string) {
		w.runKubectl("annotate", "bpg", "db", "--namespace="+w.namespace, berth.AnnotationSwitchoverTo+"="+to)
	}
	ask("db-7")
	w.awaitEventAbout(w.namespace, "db", "SwitchoverRefused", "there is no such instance")
	w.awaitPrimary(func(name string) bool { return name == "db-0" })
	ask("db-2")
	w.awaitPrimary(func(name string) bool { return name == "db-2" })

	uncordon := w.cordon(w.nodeOf(w.instances()[2]))
	w.awaitPrimary(func(name string) bool { return name != "db-2" })
	uncordon()
	if failovers := w.database().Status.Failovers; failovers != 0 {
		w.t.Errorf("%d failovers were counted", failovers)
	}

	w.setRecord(patroni.Leader, patroni.KeyLeader, "db-2")
	w.awaitPrimary(func(name string) bool { return name == "db-2" })
	w.awaitEventAbout(w.namespace, "db", "FailedOver", "db-2 has taken over")
	scrape := w.awaitOperatorAtRest()
	labels := fmt.Sprintf(`{postgres="db",postgres_namespace=%q`, w.namespace)
	for series, want := range map[string]float64{
		"berth_postgres_failovers_total" + labels + "}":                      1,
		"berth_postgres_replication_lag_bytes" + labels + `,standby="db-1"}`: 100,
	} {
		if got, _ := w.metricIn(scrape, series); got != want {
			w.t.Errorf("%s is %v, want %v", series, got, want)
		}
	}
}

func changeADatabaseDuringAMove(w *operatorWorld) {
	w.askToMove("busy", "pod: db-0")
	w.runKubectl("patch", "membermove", "busy", "--namespace="+w.namespace, "--subresource=status", "--type=merge",
		"-p", `{"status": {"phase": "Releasing"}}`)
	before := w.podIDs()
	w.must(w.applyDatabase(threeInstances + "storageGB: 20, image: next"))
	w.eventually("it waits", func() bool { return strings.Contains(w.database().Status.Message, "after MemberMove busy") })
	set := &appsv1.StatefulSet{}
	if !w.has(w.namespace, "db", set) || set.Annotations[berth.AnnotationMaintenance] == "" || !cmp.Equal(before, w.podIDs()) {
		w.t.Errorf("the StatefulSet has the annotations %v, or a pod has been replaced", set.Annotations)
	}
	w.deleteMemberMove("busy")
	w.awaitDatabase(berth.PostgresRunning, "Current")
	if sets.New(before...).HasAny(w.podIDs()...) {
		w.t.Error("a pod has not been replaced")
	}
}

func deleteADatabase(w *operatorWorld) {
	lasting := func() string {
		const fields = "--output=jsonpath={.items[*].metadata.uid} {.items[*].data.password}"
		return w.runKubectl("get", "secrets,persistentvolumeclaims", "--namespace="+w.namespace, fields)
	}
	remove := func() {
		w.runKubectl("delete", "bpg", "db", "--namespace="+w.namespace)
		w.eventually("its pods have gone", func() bool { return len(w.podsOf("db")) == 0 })
	}
	before := lasting()
	remove()
	w.must(w.applyDatabase(`version: "17", instances: 3, storageGB: 20`))
	w.awaitDatabase(berth.PostgresBlocked, "OtherData")
	remove()
	if after := lasting(); after != before {
		w.t.Errorf("the Secrets and claims were %s, and are %s", before, after)
	}

	// Only the claims of the standbys are left to say that it has existed.
	w.runKubectl("delete", "configmaps", "--selector="+berth.LabelPostgresCluster, "--namespace="+w.namespace)
	w.must(w.objects.Delete(w.ctx, w.secret(w.namespace, "db-internal")))
	w.deleteClaim("data-db-0")
	w.must(w.applyDatabase(threeInstances + "storageGB: 1"))
	w.awaitRunning("db", 3)
	if w.instanceSettings().MayInitialise || w.record(patroni.Config).Annotations[patroni.KeyIdentifier] != "7" {
		w.t.Error("an empty database may take its place")
	}
	if voters := patroni.Voters(w.record(patroni.Sync)); !sets.New(voters...).HasAll("db-1", "db-2") {
		w.t.Errorf("only %v are asked before a promotion", voters)
	}
	w.wantVolumes("20Gi")
}

func TestAPostgresClusterIsChangedInOrderThoughTheOperatorIsKilledAfterEveryWrite(t *testing.T) {
	w := newDatabaseWorld(t)
	k := w.newKiller()
	// change checks after each write that no more than one instance is away, and never the primary.
	change := func(spec string, fewest int) {
		w.must(w.applyDatabase(spec))
		isDone := func() bool {
			leader := &corev1.Pod{}
			name := w.record(patroni.Leader).Annotations[patroni.KeyLeader]
			if fewest > 0 && (len(w.instances()) < fewest || !w.has(w.namespace, name, leader) || leader.DeletionTimestamp != nil) {
				t.Fatalf("on the way to %s, %d instances are left, with the primary %s", spec, len(w.instances()), name)
			}
			w.actAsPatroni()
			return w.databaseIs(berth.PostgresRunning, "Current")
		}
		k.dieUntil("it has "+spec, isDone, func() {})
	}
	change(`version: "16", instances: 4, storageGB: 10`, 0)
	w.setRecord(patroni.Leader, patroni.KeyLeader, "db-3")
	change(threeInstances+"storageGB: 20, resources: {requests: {memory: 512Mi}}", 2)
	t.Logf("The operator was killed %d times.", k.kills)

	var claims corev1.PersistentVolumeClaimList
	w.must(w.objects.List(w.ctx, &claims, client.InNamespace(w.namespace)))
	pods := w.instances()
	for _, pod := range pods {
		if memory := pod.Spec.Containers[0].Resources.Requests.Memory().String(); memory != "512Mi" {
			t.Errorf("%s has %s", pod.Name, memory)
		}
	}
	if len(pods) != 3 || len(claims.Items) != 4 {
		t.Errorf("there are %d pods and %d claims", len(pods), len(claims.Items))
	}
	k.wantNoWrite()
}
