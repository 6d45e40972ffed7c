package e2e

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"berth.dev/berth/test/internal/admin"
	"berth.dev/berth/test/internal/build"
	"berth.dev/berth/test/internal/process"
	"berth.dev/berth/test/lab"
	"berth.dev/berth/test/lab/image"
	"berth.dev/berth/test/lab/storage"
	"berth.dev/berth/test/lab/supply"
)

var (
	startLab        = flag.Bool("lab", false, "start a lab, and run the tests on it")
	kubeconfig      = flag.String("kubeconfig", "", "run the tests on the cluster of this file, which must be fit to throw away")
	registry        = flag.String("registry", image.LocalRegistry, "with -kubeconfig, where the nodes find the lab's images")
	postgresImage   = flag.String("postgres-image", "", "with -kubeconfig, an image for CloudNativePG to run in place of the lab's")
	slow            = flag.Bool("slow", false, "also run the slow tests, which replay faults that the real operator has shown")
	forAgent        = flag.Bool("agent", false, "with -lab, start the three nodes that the test of berth-agent needs, and run that too")
	forPostgres     = flag.Bool("postgres", false, "with -lab, start the nodes that the tests of PostgresCluster need, and run those too")
	withoutOperator = flag.Bool("without-operator", false, "skip the test of CloudNativePG, and do not build its images")
)

var (
	// repository is the repository's root.
	repository string
	// cluster is nil if the tests were given none.
	cluster *admin.Admin
	// ownLab is nil unless the tests started the cluster.
	ownLab *lab.Lab
)

func TestMain(m *testing.M) {
	flag.Parse()
	status := 1
	err := setUp(context.Background())
	if err == nil {
		status = m.Run()
	}
	if ownLab != nil {
		err = errors.Join(err, ownLab.Close())
	}
	if err != nil {
		fmt.Fprintln(os.Stderr, err)
		status = 1
	}
	os.Exit(status)
}

func progress(step string) { fmt.Println(time.Now().Format(time.TimeOnly), step) }

func setUp(ctx context.Context) (err error) {
	if !*startLab && *kubeconfig == "" {
		return nil
	}
	repository, err = build.Root(ctx)
	if err != nil {
		return err
	}
	switch {
	case *startLab && *kubeconfig != "":
		return errors.New("give -lab or -kubeconfig, not both")
	case *startLab:
		err = useNewLab(ctx)
	default:
		err = useGivenCluster(ctx)
	}
	if err != nil {
		return err
	}
	progress("Installing the storage driver and Berth")
	if err := storage.Install(ctx, cluster, *registry); err != nil {
		return err
	}
	if err := lab.InstallBerth(ctx, cluster, *registry); err != nil {
		return err
	}
	progress("Running the tests")
	return nil
}

// buildClients comes before a lab's start, since a compiler would starve its nodes.
func buildClients(ctx context.Context) error {
	if _, err := build.Helm(ctx, repository); err != nil {
		return err
	}
	return build.Update(ctx, repository, progress, build.Kubectl, build.Plugin)
}

func useNewLab(ctx context.Context) (err error) {
	if err := lab.Check(); err != nil {
		return err
	}
	if err := buildClients(ctx); err != nil {
		return err
	}
	options := lab.Options{
		Nodes:    lab.LopsidedNodes(),
		Images:   []image.Image{image.Berth, image.Storage, image.Etcd},
		LogDir:   filepath.Join(repository, supply.Dir, "logs"),
		Progress: progress,
	}
	switch {
	case *forAgent:
		options.Nodes = []string{"a-1", "b-1", "c-1"}
		options.Images = []image.Image{image.Berth, image.Storage, image.LocalPath}
	case *forPostgres:
		options.Nodes = []string{"a-1", "a-2", "b-1", "b-2", "c-1", "c-2"}
		options.Images = []image.Image{image.Berth, image.Storage, image.BerthPostgres}
	case !*withoutOperator:
		options.Images = append(options.Images, image.CloudNativePG, image.PostgreSQL)
	}
	if err := os.RemoveAll(options.LogDir); err != nil {
		return err
	}
	ownLab, err = lab.Start(ctx, options)
	if err != nil {
		return err
	}
	progress("The lab is up, with its logs in " + options.LogDir + " and the kubeconfig " + ownLab.Kubeconfig)
	cluster = ownLab.Admin
	return nil
}

func useGivenCluster(ctx context.Context) (err error) {
	path := *kubeconfig
	if !filepath.IsAbs(path) {
		path = filepath.Join(repository, path) // Which is where make was run.
	}
	// The file may call for a program that fetches credentials, and that needs the user's environment.
	cluster, err = admin.New(repository, path, process.Environment())
	if err != nil {
		return err
	}
	if err := refuseAnotherBerth(ctx); err != nil {
		return err
	}
	return buildClients(ctx)
}

// refuseAnotherBerth takes an installation that is not the tests' own as a sign that somebody depends on the cluster.
func refuseAnotherBerth(ctx context.Context) error {
	deployments, err := cluster.Client.AppsV1().Deployments("").List(ctx, metav1.ListOptions{LabelSelector: "app.kubernetes.io/name=berth"})
	if err != nil {
		return err
	}
	for _, d := range deployments.Items {
		if running := d.Spec.Template.Spec.Containers[0].Image; !strings.HasSuffix(running, image.Berth.Reference("")) {
			return fmt.Errorf("the cluster already runs Berth (%s/%s, image %s), which the tests would replace: give them a cluster of their own",
				d.Namespace, d.Name, running)
		}
	}
	return nil
}
