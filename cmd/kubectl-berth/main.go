// Command kubectl-berth is the kubectl plugin "kubectl berth".
package main

import (
	"context"
	"os"

	"k8s.io/cli-runtime/pkg/genericiooptions"
	_ "k8s.io/client-go/plugin/pkg/client/auth" // The authentication providers that kubectl has.

	"berth.dev/berth/internal/cli/app"
)

func main() {
	os.Exit(app.Run(context.Background(), os.Args[1:], genericiooptions.IOStreams{In: os.Stdin, Out: os.Stdout, ErrOut: os.Stderr}))
}
