package check

import (
	"slices"
	"strings"
	"testing"

	v1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/version"

	"berth.dev/berth/internal/source/snapshot"
	berth "berth.dev/berth/pkg/apis/berth/v1alpha1"
)

func TestFindings(t *testing.T) {
	const (
		pod     = "apiVersion: v1\nkind: Pod\nmetadata: {name: db-0, creationTimestamp: '2026-01-01T12:00:00Z'}\n"
		waiting = pod + "spec: {schedulerName: berth}\n"
		running = pod + "spec: {schedulerName: berth, nodeName: n1}\n"
		node    = "apiVersion: v1\nkind: Node\nmetadata: {name: n1}\n"
		class   = "apiVersion: storage.k8s.io/v1\nkind: StorageClass\nmetadata: {name: fast}\nprovisioner: lvm\n" +
			"volumeBindingMode: WaitForFirstConsumer\n"
		driver = "---\napiVersion: storage.k8s.io/v1\nkind: CSIDriver\nmetadata: {name: lvm}\nspec: {storageCapacity: true}\n"
	)
	lease := func(renewed string) string {
		return "---\napiVersion: coordination.k8s.io/v1\nkind: Lease\nmetadata: {name: berth}\n" +
			"spec: {holderIdentity: one, leaseDurationSeconds: 15, renewTime: '2026-01-01T" + renewed + ":00.000000Z'}\n"
	}
	for name, tc := range map[string]struct {
		// minor is the server's version, or empty for a file.
		objects, minor, check string
		want                  Status
	}{
		"an old server":                   {node, "20", "version", Failed},
		"a newer server":                  {node, "99", "version", Warning},
		"no zones":                        {node, "", "topology", Warning},
		"a file without nodes":            {class, "", "topology", Unknown},
		"a file without drivers":          {class, "", "capacity", Unknown},
		"a driver that published nothing": {class + driver, "37", "capacity", Warning},
		"a taint of the autoscaler":       {node + "spec: {taints: [{key: ToBeDeletedByClusterAutoscaler}]}", "", "autoscaler", OK},
		"a lease that is held":            {running + lease("12:00"), "", "schedulers", OK},
		"a lease that has run out":        {running + lease("11:00"), "", "schedulers", Failed},
		"a new pod under a held lease":    {waiting + lease("12:00"), "", "schedulers", OK},
		"a slow pod under a held lease":   {waiting + lease("12:05"), "", "schedulers", Warning},
		"no answer under a held lease":    {waiting + lease("23:00"), "", "schedulers", Failed},
		"a new pod and no lease":          {waiting, "37", "schedulers", Failed},
		"a new pod and unread leases":     {waiting, "", "schedulers", Unknown},
		"a class that does not wait":      {strings.Replace(class, "WaitForFirstConsumer", "Immediate", 1), "", "binding", Warning},
		"a class that waits":              {class, "", "binding", OK},
		"a file without pods":             {node, "", "schedulers", Unknown},
		"a file without capacities":       {class + driver, "", "capacity", Unknown},
		"a file without leases":           {running, "", "schedulers", Unknown},
		"a scheduler without a lease":     {running, "37", "schedulers", Warning},
		"a slip in the scheduler's name":  {pod + "spec: {schedulerName: birth}\n" + lease("12:05"), "", "schedulers", Failed},
	} {
		t.Run(name, func(t *testing.T) {
			s, err := snapshot.FromFiles([]string{"-"}, strings.NewReader(tc.objects))
			if err != nil {
				t.Fatal(err)
			}
			if tc.minor != "" {
				s.Server, s.Missing = &version.Info{Major: "1", Minor: tc.minor}, nil
			}
			findings := Run(s, Options{Schedulers: []string{"berth"}, Lease: "berth"}).Findings
			if got := findings[slices.IndexFunc(findings, func(f Finding) bool { return f.Check == tc.check })]; got.Status != tc.want {
				t.Errorf("got %+v, want %s", got, tc.want)
			}
		})
	}
}

func TestOnlyAPolicyThatUnsetsSurviveUndoesTheDefault(t *testing.T) {
	const objects = "apiVersion: v1\nkind: Node\nmetadata: {name: n1}\n---\napiVersion: v1\nkind: Pod\nmetadata: {name: karpenter-0}\n---\n" +
		"apiVersion: berth.dev/v1alpha1\nkind: PlacementPolicy\nmetadata: {name: p}\nspec:\n  "
	for spec, want := range map[string]Status{"quorum: AnyCopy": OK, "survive: None": Warning, "survive: " + v1.LabelTopologyZone: OK} {
		s, err := snapshot.FromFiles([]string{"-"}, strings.NewReader(objects+spec))
		if err != nil {
			t.Fatal(err)
		}
		findings := Run(s, Options{DefaultPolicy: berth.Placement{Survive: v1.LabelTopologyZone}}).Findings
		got := findings[slices.IndexFunc(findings, func(f Finding) bool { return f.Check == "autoscaler" })]
		if got.Status != want || strings.Contains(got.Message, "default/p") != (want == Warning) {
			t.Errorf("%s: got %+v, want %s", spec, got, want)
		}
	}
}
