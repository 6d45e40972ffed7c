package lab

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"berth.dev/berth/test/lab/host"
)

// The addresses exist only in the lab's own network namespaces. Node n has a cable to the hub in 10.99.n.0/24, and its
// pods are in 10.244.n.0/24.
const (
	hubAddress       = "10.99.0.1"
	apiServerAddress = hubAddress + ":6443"
	// apiServiceAddress is that of the Service default/kubernetes.
	apiServiceAddress = "10.96.0.1"
	podsNetwork       = "10.244.0.0/16"
)

func (n *node) address() string    { return fmt.Sprintf("10.99.%d.2", n.number) }
func (n *node) gateway() string    { return fmt.Sprintf("10.99.%d.1", n.number) }
func (n *node) podNetwork() string { return fmt.Sprintf("10.244.%d.0/24", n.number) }

// forwardPackets makes a host a router. Each network namespace has this setting to itself.
var forwardPackets = []string{"sh", "-c", "echo 1 >/proc/sys/net/ipv4/ip_forward"}

func (l *Lab) connectHub(ctx context.Context) error {
	return l.hub.Run(ctx,
		[]string{"ip", "link", "set", "lo", "up"},
		[]string{"ip", "address", "add", hubAddress + "/32", "dev", "lo"},
		forwardPackets,
	)
}

// connectNode joins a node's host to the hub, where the cable's end has the node's name.
func (l *Lab) connectNode(ctx context.Context, n *node, machine *host.Host) error {
	if err := l.hub.Cable(ctx, n.name, machine, "eth0"); err != nil {
		return err
	}
	err := machine.Run(ctx,
		[]string{"ip", "link", "set", "lo", "up"},
		[]string{"ip", "address", "add", n.address() + "/24", "dev", "eth0"},
		[]string{"ip", "link", "set", "eth0", "up"},
		[]string{"ip", "route", "add", "default", "via", n.gateway()},
		forwardPackets,
	)
	if err != nil {
		return err
	}
	return l.hub.Run(ctx,
		[]string{"ip", "address", "add", n.gateway() + "/24", "dev", n.name},
		[]string{"ip", "link", "set", "dev", n.name, "up"},
		[]string{"ip", "route", "add", n.podNetwork(), "via", n.address()},
	)
}

// disconnectNode pulls a node's cable. The kernel would too, but only some time after the host has ended.
func (l *Lab) disconnectNode(ctx context.Context, n *node) error {
	return l.hub.Run(ctx, []string{"ip", "link", "delete", "dev", n.name})
}

// cutRules drop every packet between one zone and anything else, the hub included.
const cutRules = `table ip cut-%[1]s {
	chain between-zones {
		type filter hook forward priority 0
		iifname "%[1]s-*" oifname != "%[1]s-*" drop
		iifname != "%[1]s-*" oifname "%[1]s-*" drop
	}
	chain to-hub {
		type filter hook input priority 0
		iifname "%[1]s-*" drop
	}
	chain from-hub {
		type filter hook output priority 0
		oifname "%[1]s-*" drop
	}
}`

// Cut cuts a zone off from the others and from the control plane. Its nodes keep running, and still reach each other.
func (l *Lab) Cut(ctx context.Context, zone string) error {
	if err := l.checkZone(zone); err != nil {
		return err
	}
	return l.hub.Run(ctx, []string{"nft", fmt.Sprintf(cutRules, zone)})
}

// Heal undoes Cut. It does nothing to a zone that is not cut off.
func (l *Lab) Heal(ctx context.Context, zone string) error {
	if err := l.checkZone(zone); err != nil {
		return err
	}
	return l.hub.Run(ctx, []string{"nft", fmt.Sprintf("add table ip cut-%[1]s; delete table ip cut-%[1]s", zone)})
}

// cutAPIRules drop what comes for the API server from some addresses. The hub's own programs, and the tests, still reach it.
const cutAPIRules = `table ip no-api {
	chain to-api {
		type filter hook input priority 0
		iifname != "lo" ip saddr %s tcp dport 6443 drop
	}
}`

// CutAPI cuts the pod with an address off from the API server, or every node and pod if that is empty.
func (l *Lab) CutAPI(ctx context.Context, address string) error {
	return l.hub.Run(ctx, []string{"nft", fmt.Sprintf(cutAPIRules, cmp.Or(address, "0.0.0.0/0"))})
}

// HealAPI undoes every CutAPI.
func (l *Lab) HealAPI(ctx context.Context) error {
	return l.hub.Run(ctx, []string{"nft", "add table ip no-api; delete table ip no-api"})
}

func (l *Lab) checkZone(zone string) error {
	if !slices.ContainsFunc(l.nodes, func(n *node) bool { return n.zone == zone }) {
		return fmt.Errorf("the lab has no zone %q", zone)
	}
	return nil
}
