// Command lab keeps a cluster with real nodes running until it is interrupted.
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"os"
	"os/signal"
	"strings"
	"syscall"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"berth.dev/berth/test/internal/build"
	"berth.dev/berth/test/lab"
	"berth.dev/berth/test/lab/image"
	"berth.dev/berth/test/lab/storage"
	"berth.dev/berth/test/lab/supply"
)

const (
	className = "local"
	classSize = "200Gi"
)

func main() {
	nodes := flag.String("nodes", strings.Join(lab.LopsidedNodes(), ","), "the nodes' names, each with its zone before the dash")
	bare := flag.Bool("bare", false, "install neither the storage driver nor Berth")
	check := flag.Bool("check", false, "only say what this machine lacks, if anything")
	images := flag.Bool("images", false, "only write the images' archives, for another cluster")
	postgres := flag.Bool("postgres", false, "give the nodes the image of a PostgresCluster, in place of those of other databases")
	flag.Parse()
	wanted := image.All()
	if *postgres {
		wanted = []image.Image{image.Berth, image.Storage, image.BerthPostgres}
	}

	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM, syscall.SIGHUP)
	var err error
	switch {
	case *check:
		err = lab.Check()
	case *images:
		err = saveImages(ctx, wanted)
	default:
		err = run(ctx, strings.Split(*nodes, ","), wanted, *bare)
	}
	stop()
	if err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
}

func progress(step string) { fmt.Println(step) }

func run(ctx context.Context, nodes []string, images []image.Image, bare bool) (err error) {
	l, err := lab.Start(ctx, lab.Options{Nodes: nodes, Images: images, Progress: progress})
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, l.Close()) }()

	installed := "nothing"
	if !bare {
		if err := install(ctx, l); err != nil {
			return err
		}
		installed = fmt.Sprintf("Berth, and the default storage class %s with %s on each node", className, classSize)
	}
	var references []string
	for _, i := range images {
		references = append(references, i.Reference(image.LocalRegistry))
	}
	fmt.Printf(`
The lab is up. In another terminal, as root:

    export KUBECONFIG=%s
    kubectl get nodes,pods --all-namespaces -o wide

Nodes      %s
Installed  %s
Images     %s
Logs       %s

%s Ctrl-C stops the lab and removes its files.
`, l.Kubeconfig, strings.Join(nodes, ", "), installed, strings.Join(references, "\n           "), l.LogDir, consoleHelp)
	go console(ctx, l, os.Stdin, os.Stdout)
	<-ctx.Done()
	return nil
}

func install(ctx context.Context, l *lab.Lab) error {
	progress("Installing the storage driver and Berth")
	if err := storage.Install(ctx, l.Admin, image.LocalRegistry); err != nil {
		return err
	}
	class := storage.Class(className, classSize, nil)
	metav1.SetMetaDataAnnotation(&class.ObjectMeta, "storageclass.kubernetes.io/is-default-class", "true")
	if _, err := l.Client.StorageV1().StorageClasses().Create(ctx, class, metav1.CreateOptions{}); err != nil {
		return err
	}
	return lab.InstallBerth(ctx, l.Admin, image.LocalRegistry)
}

// saveImages goes on past an image that this machine cannot make, since most tests do without it.
func saveImages(ctx context.Context, images []image.Image) error {
	root, err := build.Root(ctx)
	if err != nil {
		return err
	}
	cache := supply.Cache{Root: root, Progress: progress}
	unlock, err := cache.Lock()
	if err != nil {
		return err
	}
	defer unlock()

	var errs []error
	for _, i := range images {
		if err := i.Save(ctx, cache); err != nil {
			errs = append(errs, err)
			continue
		}
		fmt.Printf("%s/%s holds %s\n", supply.Dir, i.Archive(), i.Reference(image.LocalRegistry))
	}
	return errors.Join(errs...)
}
