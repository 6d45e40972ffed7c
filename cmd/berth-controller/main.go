// Command berth-controller does the part of Berth's job that a scheduler cannot.
package main

import (
	"os"

	"k8s.io/component-base/cli"
	_ "k8s.io/component-base/logs/json/register" // --logging-format=json

	"berth.dev/berth/internal/controller/app"
)

func main() {
	os.Exit(cli.Run(app.NewCommand()))
}
