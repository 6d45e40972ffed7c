// Command berth-operator runs PostgreSQL, and makes what a database needs around it: its namespace and its certificates.
package main

import (
	"os"

	"k8s.io/component-base/cli"
	_ "k8s.io/component-base/logs/json/register" // --logging-format=json

	"berth.dev/berth/internal/operator/app"
)

func main() {
	os.Exit(cli.Run(app.NewCommand()))
}
