package main

import (
	"context"
	"fmt"
)

// scene is a situation that both schedulers are put in. Its words describe the setting, never the outcome.
type scene struct {
	// name is the start of its trials' namespaces.
	name  string
	title string
	// setting is shown before the outcomes, and caveat after them.
	setting, caveat string
	nodes           []node
	// manifest is a file of manifests/examples.
	manifest string
	// then, if set, runs once the manifest's pods have settled.
	then func(context.Context, *trial) error
}

// node is a node of a scene. Each has one disk of diskSize.
type node struct {
	name, zone string
	size
}

type size struct{ cpu, memory string }

var (
	small = size{cpu: "8", memory: "32Gi"}
	large = size{cpu: "32", memory: "128Gi"}
)

var scenes = []*scene{
	{
		name:     "plain",
		title:    "Room to spare",
		setting:  "One database of three members, on six empty nodes.",
		caveat:   "If your clusters always look like this, topology spread is enough.",
		nodes:    inEachZone(small, small),
		manifest: "statefulset.yaml",
	},
	{
		name:  "disks",
		title: "Two volumes a member",
		setting: fmt.Sprintf("Two databases arrive at once on six nodes. A member needs 120Gi and 40Gi, so a %s disk "+
			"holds one. Each zone's first node has more CPU and memory, and free space is published %s late.",
			diskSize, publishDelay),
		caveat: "The stock scheduler is drawn to the larger nodes. On equal, empty ones it spreads out, and may " +
			"never overfill a disk.",
		nodes:    inEachZone(large, small),
		manifest: "two-volumes.yaml",
	},
	{
		name:    "compete",
		title:   "Room for one of two",
		setting: "Two databases arrive at once on three nodes. A node has the CPU for one member.",
		caveat: "Gang scheduling waits for all of a group's pods, and these StatefulSets create each pod only " +
			"once the one before is ready.",
		nodes:    inEachZone(small),
		manifest: "competing.yaml",
	},
	{
		name:  "restart",
		title: "A member restarts",
		setting: "One database runs on three nodes. The pod of worker.yaml, under the same scheduler, waits for CPU. " +
			"Then the pod db-1 is deleted, as in a rolling update.",
		caveat: "With a higher PriorityClass, a member gets its node back from the stock scheduler too, by evicting " +
			"the worker.",
		nodes:    inEachZone(small),
		manifest: "statefulset.yaml",
		then: func(ctx context.Context, t *trial) error {
			if err := t.apply(ctx, "worker.yaml"); err != nil {
				return err
			}
			if err := t.awaitRefused(ctx, "app=worker"); err != nil {
				return err
			}
			return t.restart(ctx, "db-1")
		},
	},
}

// inEachZone returns nodes of the given sizes in each of three zones.
func inEachZone(sizes ...size) []node {
	var nodes []node
	for _, zone := range []string{"a", "b", "c"} {
		for i, s := range sizes {
			nodes = append(nodes, node{name: fmt.Sprint(zone, i+1), zone: zone, size: s})
		}
	}
	return nodes
}
