// Command berth-agent publishes how much disk is left on its node, for provisioners that publish nothing.
package main

import (
	"os"

	"k8s.io/component-base/cli"
	_ "k8s.io/component-base/logs/json/register" // --logging-format=json

	"berth.dev/berth/internal/agent/app"
)

func main() {
	os.Exit(cli.Run(app.NewCommand()))
}
