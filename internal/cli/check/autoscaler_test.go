package check

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	v1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/yaml"

	"berth.dev/berth/internal/fixture/world"
	berth "berth.dev/berth/pkg/apis/berth/v1alpha1"
)

func nodePool(name, spec string) string {
	return fmt.Sprintf("{apiVersion: karpenter.sh/v1, kind: NodePool, metadata: {name: %s}, spec: {template: {spec: {%s}}}}", name, spec)
}

func inZones(zones string) string {
	return "expireAfter: Never, requirements: [{key: topology.kubernetes.io/zone, operator: In, values: [" + zones + "]}]"
}

func TestWhatIsSaidOfAnAutoscaler(t *testing.T) {
	now := time.Now()
	lease := func(name string) string {
		return fmt.Sprintf("{apiVersion: coordination.k8s.io/v1, kind: Lease, metadata: {namespace: berth-system, name: %s}, "+
			"spec: {holderIdentity: x, leaseDurationSeconds: 15, renewTime: %q}}", name, now.Format(metav1.RFC3339Micro))
	}
	survive := berth.Placement{Survive: v1.LabelTopologyZone}
	for name, c := range map[string]struct {
		objects []string
		// The only node is in zone a, and of the pool general. hasDisk gives it a local volume.
		hasDisk bool
		policy  berth.Placement
		// warning is empty if all is well.
		warning string
	}{
		"expiry by default": {
			objects: []string{nodePool("general", "")}, hasDisk: true,
			warning: "NodePool general removes its nodes after 720h, and with them the local volumes of 1 node; set spec.template.spec.expireAfter",
		},
		"no expiry":      {objects: []string{nodePool("general", "expireAfter: Never")}, hasDisk: true},
		"no local disks": {objects: []string{nodePool("general", "expireAfter: 24h")}},
		"a pool without nodes": {
			objects: []string{nodePool("general", "expireAfter: Never"), nodePool("new", "expireAfter: 24h")}, hasDisk: true,
			warning: "NodePool new removes its nodes after 24h",
		},
		"too few zones": {
			objects: []string{nodePool("general", inZones("a, b"))}, policy: survive,
			warning: "span 2 zones (a and b), and PlacementPolicy shop/policy says to survive the loss of one, which takes 3",
		},
		"that nobody needs": {objects: []string{nodePool("general", inZones("a, b"))}},
		"enough for a standby": {
			objects: []string{nodePool("general", inZones("a, b"))}, policy: berth.Placement{Survive: survive.Survive, Quorum: berth.QuorumAnyCopy},
		},
		"pools that add up": {objects: []string{nodePool("general", inZones("a, b")), nodePool("other", inZones("c"))}, policy: survive},
		"but not with one for others": {
			objects: []string{nodePool("general", inZones("a, b")), nodePool("gpu", inZones("c")+", taints: [{key: gpu, effect: NoSchedule}]")},
			policy:  survive, warning: "NodePool general and",
		},
		"no controller": {
			objects: []string{nodePool("general", inZones("a")), lease("berth")}, warning: "nothing asks it for members' nodes",
		},
		"a controller": {objects: []string{nodePool("general", inZones("a")), lease("berth"), lease("berth-node-requests")}},
	} {
		w := world.New("a")
		w.Nodes[0].Labels["karpenter.sh/nodepool"] = "general"
		w.Capacities = nil
		w.Policy(c.policy)
		if c.hasDisk {
			w.Set("db", 0)
		}
		for _, text := range c.objects {
			object := &unstructured.Unstructured{}
			if err := errors.Join(yaml.Unmarshal([]byte(text), object), w.Add(object)); err != nil {
				t.Fatal(err)
			}
		}
		findings := Run(w.Snapshot, Options{Lease: "berth", Now: now}).Findings
		findings = slices.DeleteFunc(findings, func(f Finding) bool { return f.Check != "autoscaler" })
		warnings := slices.DeleteFunc(slices.Clone(findings), func(f Finding) bool { return f.Status == OK })
		isRight := len(warnings) == 0
		if c.warning != "" {
			isRight = len(warnings) == 1 && strings.Contains(warnings[0].Message, c.warning)
		}
		if !isRight {
			t.Errorf("%s: got %+v, want the warning %q", name, findings, c.warning)
		}
	}
}
