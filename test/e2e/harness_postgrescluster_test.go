package e2e

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/sets"

	"berth.dev/berth/internal/postgres/patroni"
	berth "berth.dev/berth/pkg/apis/berth/v1alpha1"
	"berth.dev/berth/test/internal/commits"
	"berth.dev/berth/test/lab"
	"berth.dev/berth/test/lab/image"
)

const (
	// databaseName is that of the pages' PostgresCluster.
	databaseName = "orders-db"
	ofDatabase   = berth.LabelPostgresCluster + "=" + databaseName
	ofCommitters = "app=committer"
	// smallResources let five instances share two cores.
	smallResources = "resources: {requests: {cpu: 100m, memory: 512Mi}}"
)

// newPostgresSite has berth-operator, a default storage class, and a namespace that admits only restricted pods.
func newPostgresSite(t *testing.T) *site {
	t.Helper()
	if !*forPostgres {
		t.Skip("make e2e-postgres runs this.")
	}
	s := newSite(t)
	s.setChartValues("operator.enabled=true")
	s.addDisks("20Gi", nil)
	s.kubectl("annotate", "storageclass", s.namespace, "storageclass.kubernetes.io/is-default-class=true")
	s.kubectl("label", "namespace", s.namespace, "pod-security.kubernetes.io/enforce=restricted")
	t.Cleanup(func() {
		if t.Failed() {
			s.saveDatabaseLogs()
		}
	})
	return s
}

func (s *site) setChartValues(values string) {
	s.t.Helper()
	_, err := s.Helm(s.ctx, "upgrade", "berth", "manifests/chart", "--namespace", lab.BerthNamespace, "--reset-then-reuse-values",
		"--set", values, "--wait")
	s.must(err)
}

// saveDatabaseLogs puts them beside those of the nodes.
func (s *site) saveDatabaseLogs() {
	ctx := context.WithoutCancel(s.ctx)
	var all strings.Builder
	for _, args := range [][]string{
		{"get", "postgresclusters,configmaps,pods", "--output=yaml"},
		{"events"},
		{"logs", "--selector=" + ofDatabase, "--prefix", "--tail=3000", "--ignore-errors"},
		{"logs", "--selector=" + ofDatabase, "--prefix", "--tail=300", "--ignore-errors", "--previous"},
	} {
		out, _ := s.Kubectl(ctx, append(args, "--namespace="+s.namespace, "--request-timeout=20s")...) // An error is in the output too.
		all.WriteString(out)
	}
	path := ownLab.LogDir + "/" + s.namespace + ".log"
	s.must(os.WriteFile(path, []byte(all.String()), 0o600))
	s.t.Log("The database's objects and logs are in " + path)
}

// applyDatabase creates it or changes it. spec is in YAML's flow style, without the braces.
func (s *site) applyDatabase(spec string) {
	s.t.Helper()
	const form = "{apiVersion: berth.dev/v1alpha1, kind: PostgresCluster, metadata: {name: %s}, spec: {storageGB: 2, %s, %s}}"
	s.must(s.Apply(s.ctx, s.namespace, fmt.Appendf(nil, form, databaseName, smallResources, spec)))
}

func (s *site) database() *berth.PostgresCluster {
	s.t.Helper()
	stored, err := s.Dynamic.Resource(berth.GroupVersion.WithResource("postgresclusters")).Namespace(s.namespace).
		Get(s.ctx, databaseName, metav1.GetOptions{})
	s.must(err)
	encoded, err := stored.MarshalJSON()
	s.must(err)
	database := &berth.PostgresCluster{}
	s.must(json.Unmarshal(encoded, database))
	return database
}

// awaitRunning waits until the spec is in force, and the primary itself has every standby streaming. It returns the primary's pod.
func (s *site) awaitRunning() (primary *corev1.Pod) {
	s.t.Helper()
	s.await("the database is running", func() error {
		d := s.database()
		if d.Status.Phase != berth.PostgresRunning || d.Status.ObservedGeneration != d.Generation || d.Status.Message != "" {
			return fmt.Errorf("it is %s: %s", d.Status.Phase, d.Status.Message)
		}
		primary = s.pod(d.Status.Primary)
		streaming, err := s.sql(primary.Name, "SELECT count(*) FROM pg_stat_replication WHERE state = 'streaming' AND NOT pg_is_in_recovery()")
		if err == nil && streaming != fmt.Sprint(d.Spec.Instances-1) {
			return fmt.Errorf("%s standbys stream from %s", streaming, primary.Name)
		}
		return err
	})
	return primary
}

func (s *site) pod(name string) *corev1.Pod {
	s.t.Helper()
	pod, err := s.Client.CoreV1().Pods(s.namespace).Get(s.ctx, name, metav1.GetOptions{})
	s.must(err)
	return pod
}

func (s *site) standbysOf(primary *corev1.Pod) []*corev1.Pod {
	return slices.DeleteFunc(s.pods(ofDatabase), func(pod *corev1.Pod) bool { return pod.Name == primary.Name })
}

// record returns the annotations of one of Patroni's.
func (s *site) record(record patroni.Record) map[string]string {
	s.t.Helper()
	stored, err := s.Client.CoreV1().ConfigMaps(s.namespace).Get(s.ctx, record.Name(databaseName), metav1.GetOptions{})
	s.must(err)
	return stored.Annotations
}

// awaitDropped waits until Patroni counts on an instance no longer.
func (s *site) awaitDropped(pod *corev1.Pod) {
	s.t.Helper()
	s.await("the primary has dropped "+pod.Name, func() error {
		sync := s.record(patroni.Sync)
		if strings.Contains(sync[patroni.KeyLeader]+sync["sync_standby"], pod.Name) {
			return fmt.Errorf("the record has %v", sync)
		}
		return nil
	})
}

// sql runs as the superuser, in the application's database.
func (s *site) sql(pod, statement string) (string, error) {
	ctx, cancel := context.WithTimeout(s.ctx, sqlTimeout)
	defer cancel()
	out, err := s.Kubectl(ctx, "exec", "--namespace="+s.namespace, pod, "--",
		"psql", "--quiet", "--no-align", "--tuples-only", "--dbname=app", "--command="+statement)
	return strings.TrimSpace(out), err
}

func (s *site) mustSQL(pod, statement string) string {
	s.t.Helper()
	out, err := s.sql(pod, statement)
	s.must(err)
	return out
}

// startCommitters has two writers in each zone commit until the test ends, on a node without an instance if there is one.
func (s *site) startCommitters() {
	s.t.Helper()
	s.mustSQL(s.awaitRunning().Name, "SET ROLE app; CREATE TABLE written (key text PRIMARY KEY)")
	program, err := os.ReadFile("testdata/committer.py")
	s.must(err)
	taken := sets.New[string]()
	for _, pod := range s.pods(ofDatabase) {
		taken.Insert(pod.Spec.NodeName)
	}
	for zone, nodes := range s.zones {
		node := nodes[max(0, slices.IndexFunc(nodes, func(name string) bool { return !taken.Has(name) }))]
		reference := image.BerthPostgres.Reference(*registry)
		s.apply("committer.yaml", values{"Zone": zone, "Node": node, "Image": reference, "Program": string(program)})
	}
	s.awaitReady(ofCommitters, len(s.zones))
	s.awaitCommitSince(time.Now())
}

// history returns what the committers have printed, but for those in some zones. tail is how many lines of each, or -1.
func (s *site) history(tail int, butZones ...string) (commits.History, error) {
	var log strings.Builder
	for zone := range s.zones {
		if slices.Contains(butZones, zone) {
			continue
		}
		options := &corev1.PodLogOptions{}
		if tail >= 0 {
			options.TailLines = new(int64(tail))
		}
		ctx, cancel := context.WithTimeout(s.ctx, sqlTimeout)
		out, err := s.Client.CoreV1().Pods(s.namespace).GetLogs("committer-"+zone, options).DoRaw(ctx)
		cancel()
		if err != nil {
			return nil, err
		}
		log.Write(out)
	}
	return commits.Parse(log.String())
}

// awaitCommitSince waits until a commit that was sent after a time has been acknowledged, outside some zones.
func (s *site) awaitCommitSince(at time.Time, butZones ...string) {
	s.t.Helper()
	s.await("a commit is acknowledged", func() error {
		latest, err := s.history(1, butZones...)
		if err == nil && len(latest.SentSince(at)) == 0 {
			return errors.New("there has been none")
		}
		return err
	})
}

// checkCommits returns every acknowledged commit, and those of them that the primary does not have.
func (s *site) checkCommits() (history, lost commits.History) {
	s.t.Helper()
	primary := s.awaitRunning()
	s.await("the committers' logs are read", func() (err error) {
		history, err = s.history(-1)
		return err
	})
	rows := sets.New(strings.Fields(s.mustSQL(primary.Name, "SELECT key FROM written"))...)
	return history, history.Lost(rows.Has)
}

// wantNoLoss also checks that two primaries have never both acknowledged.
func (s *site) wantNoLoss() commits.History {
	s.t.Helper()
	history, lost := s.checkCommits()
	if len(lost) > 0 {
		s.t.Fatalf("%d of %d acknowledged commits are lost, from %v on", len(lost), len(history), lost[0])
	}
	if split := history.Split(); len(split) > 0 {
		s.t.Fatalf("an old primary has acknowledged %d commits after a new one had begun, from %v on", len(split), split[0])
	}
	return history
}

// wantStopWithin does something, waits until the database is whole, and checks for how long writes stopped meanwhile.
func (s *site) wantStopWithin(limit time.Duration, do func()) time.Duration {
	s.t.Helper()
	began := time.Now()
	do()
	s.awaitRunning()
	s.awaitCommitSince(time.Now())
	ended := time.Now()
	history := s.wantNoLoss()
	stop := history.LongestStop(began, ended).Round(time.Second / 10)
	s.t.Logf("Writes stopped for %s. None of %d acknowledged commits is lost.", stop, len(history))
	if stop > limit {
		s.t.Errorf("writes stopped for %s, want at most %s", stop, limit)
	}
	return stop
}

// signal sends one to those processes of an instance whose command lines match a pattern.
func (s *site) signal(pod *corev1.Pod, signal, pattern string) {
	s.t.Helper()
	s.must(ownLab.SignalProcesses(s.ctx, pod.Spec.NodeName, pod.Status.ContainerStatuses[0].ContainerID, signal, pattern))
}

// switchOver asks for a switchover, and waits until it is done.
func (s *site) switchOver(to string) {
	s.t.Helper()
	s.kubectl("annotate", "postgrescluster", databaseName, berth.AnnotationSwitchoverTo+"="+to)
	s.awaitPrimary(to)
}

func (s *site) awaitPrimary(name string) {
	s.t.Helper()
	s.await(name+" is the primary", func() error {
		if d := s.database(); d.Status.Primary != name || d.Status.Switchover != nil {
			return fmt.Errorf("it is %s: %s", d.Status.Primary, d.Status.Message)
		}
		return nil
	})
}
