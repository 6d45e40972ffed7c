package main

import (
	"context"
	"fmt"
	"strings"

	v1 "k8s.io/api/core/v1"

	"berth.dev/berth/test/sandbox"
)

// audit returns what kubectl berth says of the databases that the scenes have left.
func audit(ctx context.Context, cluster *sandbox.Cluster, p palette) (string, error) {
	colour := "--color=never"
	if p.enabled {
		colour = "--color=always"
	}
	var text strings.Builder
	text.WriteString("\n" + p.bold("An audit of what is left") + "\n")
	text.WriteString("It only reads, and needs no Berth. Each namespace is one scene under one scheduler.\n")
	for _, args := range [][]string{{"audit", "-A"}, {"audit", "-A", "--lose", v1.LabelTopologyZone + "=a"}} {
		result, err := cluster.Plugin(ctx, append(args, colour)...)
		if err != nil {
			return "", err
		}
		if result.Status != 0 && result.Status != 1 { // With 1, it has found a database at risk.
			return "", fmt.Errorf("kubectl berth audit ended with status %d: %s", result.Status, result.Stderr)
		}
		fmt.Fprintf(&text, "\n%s\n%s", p.faint("$ kubectl berth "+strings.Join(args, " ")), result.Stdout)
	}
	return text.String(), nil
}
