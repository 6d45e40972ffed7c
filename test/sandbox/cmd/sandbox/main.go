// Command sandbox keeps a three-zone cluster with both schedulers running until it is interrupted.
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"os"
	"os/signal"
	"path/filepath"
	"syscall"
	"time"

	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"berth.dev/berth/test/sandbox"
	"berth.dev/berth/test/sandbox/csi"
)

const (
	localClass = "local"
	localSize  = "200Gi"
	zonalClass = "zonal"
	zonalSize  = "2Ti"
)

func main() {
	nodesPerZone := flag.Int("nodes-per-zone", 3, "how many nodes each of the zones a, b and c has")
	publishDelay := flag.Duration("publish-delay", 5*time.Second, "how late the CSI driver publishes capacity")
	configPath := flag.String("config", "", "a KubeSchedulerConfiguration file for berth-scheduler")
	moves := flag.Bool("moves", false, "turn on moves, as controller.moves.enabled does; the first time, this builds helm")
	flag.Parse()
	if err := run(*nodesPerZone, *publishDelay, *configPath, *moves); err != nil {
		fmt.Fprintln(os.Stderr, "sandbox:", err)
		os.Exit(1)
	}
}

func run(nodesPerZone int, publishDelay time.Duration, configPath string, moves bool) (err error) {
	var config []byte
	if configPath != "" {
		config, err = os.ReadFile(filepath.Clean(configPath))
		if err != nil {
			return err
		}
	}
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM, syscall.SIGHUP)
	defer stop()

	cluster, err := sandbox.Start(ctx, sandbox.Options{
		Progress: func(step string) { fmt.Println(step) },
		CSI:      csi.Options{PublishDelay: publishDelay},
	})
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, cluster.Close()) }()

	if err := addClasses(ctx, cluster); err != nil {
		return err
	}
	for _, zone := range []string{"a", "b", "c"} {
		if err := addZone(ctx, cluster, zone, nodesPerZone); err != nil {
			return err
		}
	}
	if moves {
		if err := cluster.EnableMoves(ctx); err != nil {
			return err
		}
	}
	if _, err := cluster.StartBerth(ctx, sandbox.BerthOptions{LeaderElect: true, Config: string(config)}); err != nil {
		return err
	}
	if _, err := cluster.StartController(ctx, sandbox.ControllerOptions{ConfigFile: configPath}); err != nil {
		return err
	}

	fmt.Printf(`
The sandbox is up. In another terminal:

    export KUBECONFIG=%s
    kubectl apply -f manifests/examples/statefulset.yaml
    kubectl get pods -o wide

Nodes       %d in each of the zones a, b and c; the kubelet is simulated, so no container runs
Classes     %s (the default, %s on each node) and %s (%s in each zone), from a simulated CSI driver
Schedulers  berth, with its controller, and default-scheduler
Logs        %s

Ctrl-C stops it and removes its files.
`, cluster.Kubeconfig, nodesPerZone, localClass, localSize, zonalClass, zonalSize, cluster.Dir)
	<-ctx.Done()
	return nil
}

func addClasses(ctx context.Context, cluster *sandbox.Cluster) error {
	local := cluster.CSI.StorageClass(localClass)
	metav1.SetMetaDataAnnotation(&local.ObjectMeta, "storageclass.kubernetes.io/is-default-class", "true")
	if _, err := cluster.Client.StorageV1().StorageClasses().Create(ctx, local, metav1.CreateOptions{}); err != nil {
		return err
	}
	return cluster.AddStorageClass(ctx, zonalClass)
}

func addZone(ctx context.Context, cluster *sandbox.Cluster, zone string, nodes int) error {
	for i := range nodes {
		node := sandbox.Node{Name: fmt.Sprint(zone, i+1), Zone: zone, Disks: map[string]string{localClass: localSize}}
		if err := cluster.AddNode(ctx, node); err != nil {
			return err
		}
	}
	return cluster.CSI.AddPool(ctx, csi.ZonalPool(zonalClass, zone, resource.MustParse(zonalSize)))
}
