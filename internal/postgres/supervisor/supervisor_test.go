package supervisor

import (
	"io"
	"os"
	"path/filepath"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/kubernetes/fake"

	"berth.dev/berth/internal/postgres/instance"
	"berth.dev/berth/internal/postgres/patroni"
	berth "berth.dev/berth/pkg/apis/berth/v1alpha1"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func TestTheWatchdogBarksOnlyAtASilentPrimary(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		device, writer := io.Pipe()
		var barks atomic.Int32
		go func() { _ = watch(device, func() { barks.Add(1) }) }()
		for _, step := range []struct {
			says   string
			silent time.Duration
			want   int32
		}{
			{silent: 2 * time.Hour},
			{says: "Ctimeout=15\n", silent: 14 * time.Second},
			{says: "1", silent: 14 * time.Second},
			{says: "1V", silent: time.Hour},
			{says: "Ctimeout=15\n1", silent: 15 * time.Second, want: 1},
		} {
			_, err := io.WriteString(writer, step.says)
			must(t, err)
			time.Sleep(step.silent)
			synctest.Wait()
			if got := barks.Load(); got != step.want {
				t.Fatalf("%s after %q it has barked %d times", step.silent, step.says, got)
			}
		}
		must(t, writer.Close())
	})
}

func TestWhenAnInstanceIsReady(t *testing.T) {
	standby := patroni.Status{State: patroni.StateRunning, Role: patroni.RoleReplica}
	streaming := standby
	streaming.Replication = patroni.StateStreaming
	var (
		behind   = &report{Status: streaming}
		caughtUp = &report{Status: streaming, isCaughtUp: true}
		cutOff   = &report{Status: standby}
		electing = &report{Status: standby, HasNoLeader: true}
		primary  = &report{Status: patroni.Status{State: patroni.StateRunning, Role: patroni.RolePrimary}}
		starting = &report{Status: patroni.Status{State: "starting"}}
	)
	// Each report comes 20 seconds after the last.
	for name, tc := range map[string]struct {
		reports  []*report
		hasRoles bool
		want     bool
	}{
		"a new primary":                     {reports: []*report{electing, primary}},
		"one that has its roles":            {reports: []*report{electing, primary}, hasRoles: true, want: true},
		"a clone that is behind":            {reports: []*report{behind, behind}},
		"a standby that falls behind":       {reports: []*report{caughtUp, behind, behind}, want: true},
		"one that stays behind":             {reports: []*report{caughtUp, behind, behind, behind}},
		"one that is promoted":              {reports: []*report{caughtUp, cutOff, electing, primary}, want: true},
		"one while nobody can be promoted":  {reports: []*report{caughtUp, cutOff, electing, electing, electing, electing}, want: true},
		"one that is cut off":               {reports: []*report{caughtUp, cutOff, cutOff, cutOff}},
		"one that is back, and behind":      {reports: []*report{caughtUp, cutOff, cutOff, cutOff, behind}},
		"one that starts without a primary": {reports: []*report{electing}},
		"one that restarts":                 {reports: []*report{caughtUp, starting}},
		"one whose Patroni is silent":       {reports: []*report{caughtUp, nil}},
	} {
		var h health
		now := time.Unix(1e9, 0)
		for _, answer := range tc.reports {
			now = now.Add(20 * time.Second)
			h.note(answer, tc.hasRoles, now)
		}
		if h.isReady != tc.want {
			t.Errorf("%s is ready: %t", name, h.isReady)
		}
	}
}

// withProgram returns an environment whose one program is a shell script.
func withProgram(t *testing.T, name, script string) Environment {
	t.Helper()
	e := Environment{BinDir: t.TempDir(), DataDir: filepath.Join(t.TempDir(), "16")}
	must(t, os.WriteFile(e.program(name), []byte("#!/bin/sh\n"+script), 0o700)) //nolint:gosec // It is a program.
	return e
}

func TestADataDirectoryIsWholeOrAbsent(t *testing.T) {
	e := withProgram(t, "pg_basebackup", `dir=${1#--pgdata=}
		mkdir "$dir" && echo "$2" >"$dir/PG_VERSION" && test "$2" != --dbname=broken`)
	want := func(content string) {
		t.Helper()
		hasData, err := e.hasData()
		must(t, err)
		stored, _ := os.ReadFile(filepath.Clean(filepath.Join(e.DataDir, "PG_VERSION")))
		if hasData != (content != "") || string(stored) != content {
			t.Errorf("there is data: %t, with %q; want %q", hasData, stored, content)
		}
	}
	if e.Clone(t.Context(), "broken") == nil {
		t.Error("a broken copy has succeeded")
	}
	want("")
	must(t, e.Clone(t.Context(), "first"))
	want("--dbname=first\n")
	if e.Clone(t.Context(), "second") == nil {
		t.Error("a copy over data has succeeded")
	}
	want("--dbname=first\n")
}

func TestAStandbyThatIsStartedAgainVotesOnlyOnceItHasReplayedItsWAL(t *testing.T) {
	for answer, want := range map[string]bool{"echo f": true, "exit 2": true, "echo t": false} {
		s := &supervisor{Environment: withProgram(t, "psql", answer)}
		s.isReplaying.Store(true)
		s.health.note(&report{Status: patroni.Status{State: patroni.StateRunning}}, false, time.Now())
		err := s.followReplay(t.Context())
		if got := s.tags(instance.Settings{}).NoFailover; got != want {
			t.Errorf("after %s, it is kept out of elections: %t, with the error %v", answer, got, err)
		}
	}
}

func objectMeta(name string, labels, annotations map[string]string) metav1.ObjectMeta {
	meta := metav1.ObjectMeta{Namespace: "shop", Name: name, Labels: labels, Annotations: annotations}
	metav1.SetMetaDataLabel(&meta, berth.LabelPostgresCluster, "db")
	return meta
}

func apiServerOf(t *testing.T, pod string, objects ...runtime.Object) *apiServer {
	t.Helper()
	api, err := watchAPIServer(t.Context(), Environment{Cluster: "db", Namespace: "shop", Pod: pod}, fake.NewClientset(objects...))
	must(t, err)
	return api
}

func TestWhoMayMakeAnEmptyDatabase(t *testing.T) {
	for name, tc := range map[string]struct {
		pod, identifier string
		mayInitialise   bool
		want            bool
	}{
		"the first of a new database":   {pod: "db-0", mayInitialise: true, want: true},
		"another":                       {pod: "db-1", mayInitialise: true},
		"the first, with records lost":  {pod: "db-0"},
		"the first, with stale consent": {pod: "db-0", mayInitialise: true, identifier: "7"},
	} {
		record := &corev1.ConfigMap{ObjectMeta: objectMeta("db-config", nil, map[string]string{patroni.KeyIdentifier: tc.identifier})}
		got, err := apiServerOf(t, tc.pod, record).mayInitialise(t.Context(), instance.Settings{MayInitialise: tc.mayInitialise})
		if err != nil || got != tc.want {
			t.Errorf("%s: got %t and the error %v", name, got, err)
		}
	}
}

func TestOnlyTheHolderOfTheLockTakesTheRoleFromAnother(t *testing.T) {
	for self, want := range map[string]int{"db-0": 2, "db-1": 1} {
		primary := func(name string) *corev1.Pod {
			return &corev1.Pod{ObjectMeta: objectMeta(name, map[string]string{berth.LabelRole: patroni.RolePrimary}, nil)}
		}
		lock := &corev1.ConfigMap{ObjectMeta: objectMeta("db-leader", nil, map[string]string{patroni.KeyLeader: "db-1"})}
		api := apiServerOf(t, self, primary("db-0"), primary("db-1"), lock)
		must(t, api.unlabelOldPrimaries(t.Context()))
		left, err := api.client.CoreV1().Pods("shop").List(t.Context(), metav1.ListOptions{LabelSelector: berth.LabelRole})
		must(t, err)
		if len(left.Items) != want || left.Items[want-1].Name != "db-1" {
			t.Errorf("after %s has acted, the primaries are %v", self, left.Items)
		}
	}
}
