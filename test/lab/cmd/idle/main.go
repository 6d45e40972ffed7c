// Command idle is a container that does nothing until it is told to end.
package main

import (
	"context"
	"flag"
	"os"
	"os/signal"
	"syscall"
)

func main() {
	done := flag.Bool("done", false, "succeed at once")
	flag.Parse()
	if *done {
		return
	}
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	<-ctx.Done()
}
