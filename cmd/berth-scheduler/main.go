// Command berth-scheduler is kube-scheduler with Berth's plugins compiled in.
package main

import (
	"os"

	"k8s.io/component-base/cli"
	_ "k8s.io/component-base/logs/json/register"          // --logging-format=json
	_ "k8s.io/component-base/metrics/prometheus/clientgo" // The client's metrics.
	_ "k8s.io/component-base/metrics/prometheus/version"  // kubernetes_build_info

	"berth.dev/berth/internal/scheduler/app"
)

func main() {
	os.Exit(cli.Run(app.NewCommand()))
}
