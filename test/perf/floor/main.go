// Command floor is a scheduler that decides nothing. The benchmark measures it to show how much of a placement's cost is
// that of watching and writing to the API.
//
// It is kube-scheduler with one plugin, which has Berth's watches and makes Berth's writes, and gives each pod the next node.
package main

import (
	"os"

	"k8s.io/component-base/cli"
	_ "k8s.io/component-base/metrics/prometheus/clientgo" // The other schedulers keep these metrics too.
	"k8s.io/kubernetes/cmd/kube-scheduler/app"
)

func main() {
	os.Exit(cli.Run(app.NewSchedulerCommand(app.WithPlugin(name, newPlugin))))
}
