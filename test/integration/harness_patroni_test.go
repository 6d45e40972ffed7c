package integration

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"berth.dev/berth/internal/postgres/instance"
	"berth.dev/berth/internal/postgres/patroni"
	berth "berth.dev/berth/pkg/apis/berth/v1alpha1"
	"berth.dev/berth/test/internal/observe"
)

// The sandbox runs no container. These write, for the PostgresCluster db, the records that Patroni would. test/e2e has the real
// one.

func (w *operatorWorld) applyDatabase(spec string) error {
	const form = `{apiVersion: berth.dev/v1alpha1, kind: PostgresCluster, metadata: {name: db},
		spec: {storageClassName: %s, tolerations: [{key: %s, operator: Exists}], %s}}`
	return w.Apply(w.ctx, w.namespace, fmt.Appendf(nil, form, w.name(local), worldKey, spec))
}

func (w *operatorWorld) database() *berth.PostgresCluster {
	database := &berth.PostgresCluster{}
	w.has(w.namespace, "db", database)
	return database
}

func (w *operatorWorld) record(record patroni.Record) *corev1.ConfigMap {
	stored := &corev1.ConfigMap{}
	w.has(w.namespace, record.Name("db"), stored)
	return stored
}

func (w *operatorWorld) setRecord(record patroni.Record, key, value string) {
	w.t.Helper()
	stored := w.record(record)
	if stored.Annotations[key] == value {
		return
	}
	if stored.Name == "" {
		stored.ObjectMeta = metav1.ObjectMeta{Namespace: w.namespace, Name: record.Name("db")}
		metav1.SetMetaDataLabel(&stored.ObjectMeta, berth.LabelPostgresCluster, "db")
		w.must(client.IgnoreAlreadyExists(w.objects.Create(w.ctx, stored)))
	}
	patch := fmt.Appendf(nil, `{"metadata": {"annotations": {%q: %q}}}`, key, value)
	w.must(w.objects.Patch(w.ctx, stored, client.RawPatch(types.MergePatchType, patch)))
}

func (w *operatorWorld) instanceSettings() instance.Settings {
	stored := &corev1.ConfigMap{}
	w.has(w.namespace, instance.SettingsName("db"), stored)
	settings, _ := instance.SettingsIn(stored) // Those that are not there yet are empty.
	return settings
}

// instances returns the pods that are ready, and not being deleted.
func (w *operatorWorld) instances() (ready []*corev1.Pod) {
	var pods corev1.PodList
	w.must(w.objects.List(w.ctx, &pods, client.InNamespace(w.namespace), client.MatchingLabels{berth.LabelPostgresCluster: "db"}))
	for i := range pods.Items {
		if pod := &pods.Items[i]; observe.IsReady(pod) && pod.DeletionTimestamp == nil {
			ready = append(ready, pod)
		}
	}
	return ready
}

// actAsPatroni takes one turn. It switches over when it is asked to, and never fails over.
func (w *operatorWorld) actAsPatroni() {
	w.t.Helper()
	pods, settings := w.instances(), w.instanceSettings()
	leader := w.record(patroni.Leader).Annotations[patroni.KeyLeader]
	isAsked := w.record(patroni.Failover).Annotations[patroni.KeyLeader] != ""
	switch {
	case len(pods) == 0:
		return
	case leader == "":
		w.setRecord(patroni.Config, patroni.KeyIdentifier, "7")
		leader = "db-0"
	case isAsked:
		leader = pods[slices.IndexFunc(pods, func(pod *corev1.Pod) bool { return patroni.StatusOf(pod).Tags.FailoverPriority > 1 })].Name
	}
	w.setRecord(patroni.Leader, patroni.KeyLeader, leader)
	if isAsked {
		w.setRecord(patroni.Failover, patroni.KeyLeader, "")
	}

	var voters []string
	for _, pod := range pods {
		status := patroni.Status{State: patroni.StateRunning, Role: patroni.RolePrimary, Position: 1000}
		if pod.Name != leader {
			status = patroni.Status{State: patroni.StateRunning, Role: patroni.RoleReplica, Replication: patroni.StateStreaming, Position: 900}
			voters = append(voters, pod.Name)
		}
		if pod.Name == settings.NextPrimary {
			status.Tags.FailoverPriority = 2
		}
		encoded, err := json.Marshal(status)
		w.must(err)
		if pod.Annotations[patroni.KeyStatus] != string(encoded) {
			const form = `{"metadata": {"labels": {%q: %q}, "annotations": {%q: %q}}}`
			patch := fmt.Appendf(nil, form, berth.LabelRole, status.Role, patroni.KeyStatus, encoded)
			w.must(client.IgnoreNotFound(w.objects.Patch(w.ctx, pod, client.RawPatch(types.MergePatchType, patch))))
		}
	}
	w.setRecord(patroni.Sync, patroni.KeyLeader, leader)
	w.setRecord(patroni.Sync, "sync_standby", strings.Join(voters, ","))
}

// databaseIs reports whether the status is about the present spec, and has a phase and a reason of UpToDate.
func (w *operatorWorld) databaseIs(phase berth.PostgresPhase, reason string) bool {
	d := w.database()
	return d.Status.Phase == phase && hasReason(d.Status.Conditions, berth.ConditionUpToDate, d.Generation, reason)
}

func (w *operatorWorld) awaitDatabase(phase berth.PostgresPhase, reason string) {
	w.t.Helper()
	defer func() {
		if w.t.Failed() {
			w.t.Logf("The status is %+v", w.database().Status)
		}
	}()
	w.eventually(fmt.Sprintf("the database is %s, with the reason %s", phase, reason), func() bool {
		w.actAsPatroni()
		return w.databaseIs(phase, reason)
	})
}
