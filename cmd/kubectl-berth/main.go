// Command kubectl-berth is the kubectl plugin "kubectl berth". Its commands are under internal/cli.
package main

import (
	"context"
	"os"

	"k8s.io/cli-runtime/pkg/genericiooptions"
	_ "k8s.io/client-go/plugin/pkg/client/auth" // The authentication providers that kubectl has.

	"berth.dev/berth/internal/cli/app"
)

func main() {
	streams := genericiooptions.IOStreams{In: os.Stdin, Out: os.Stdout, ErrOut: os.Stderr}
	os.Exit(app.Run(context.Background(), os.Args[1:], streams))
}
