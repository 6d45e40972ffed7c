// Command berth-postgres is the first process in each pod of a PostgresCluster.
package main

import (
	"os"

	"k8s.io/component-base/cli"

	"berth.dev/berth/internal/postgres/app"
)

func main() {
	os.Exit(cli.Run(app.NewCommand()))
}
