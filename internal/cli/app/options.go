package app

import (
	"cmp"
	"context"
	"fmt"

	"github.com/spf13/cobra"
	"k8s.io/cli-runtime/pkg/genericclioptions"
	"k8s.io/cli-runtime/pkg/genericiooptions"

	"berth.dev/berth/internal/source/config"
	"berth.dev/berth/internal/source/snapshot"
)

// options are what every command shares.
type options struct {
	genericiooptions.IOStreams
	kube       *genericclioptions.ConfigFlags
	from       []string
	configFile string
	colour     string
	chunkSize  int64

	loaded *config.Settings
}

func newOptions(streams genericiooptions.IOStreams) *options {
	return &options{IOStreams: streams, kube: genericclioptions.NewConfigFlags(true)}
}

func (o *options) addFlags(root *cobra.Command) {
	flags := root.PersistentFlags()
	flags.StringArrayVar(&o.from, "from", nil,
		"Read the output of kubectl get -o yaml or -o json from this `file` in place of a cluster. Repeatable; - is standard input")
	flags.StringVar(&o.configFile, "config", "",
		"The scheduler's configuration `file`, for its defaultPolicy and recognisers, in place of the installed one")
	flags.StringVar(&o.colour, "color", "auto", "When to colour the output: auto, always or never")
	flags.Int64Var(&o.chunkSize, "chunk-size", 500, "Read long lists in pages of this size, or whole with 0")
	o.kube.AddFlags(flags)
	completeFlag(root, "color", fixed(colourModes))
	completeFlag(root, "namespace", o.completeNamespaces)
	completeFlag(root, "context", o.completeContexts)
	root.PersistentPreRunE = func(*cobra.Command, []string) error {
		if o.chunkSize < 0 {
			return fmt.Errorf("--chunk-size is %d; use 0 or more", o.chunkSize)
		}
		return oneOf("--color", o.colour, colourModes)
	}
}

// namespace returns the namespace of -n, or else of the context. A file has no context, so there it is "default".
func (o *options) namespace() (string, error) {
	if len(o.from) > 0 {
		return cmp.Or(*o.kube.Namespace, "default"), nil
	}
	namespace, _, err := o.kube.ToRawKubeConfigLoader().Namespace()
	return namespace, err
}

// snapshot reads the files of --from, or else as much of the cluster as the user may.
func (o *options) snapshot(ctx context.Context) (*snapshot.Snapshot, error) {
	return o.read(ctx, snapshot.Request{})
}

// read is snapshot for a command that needs less of a cluster.
func (o *options) read(ctx context.Context, request snapshot.Request) (*snapshot.Snapshot, error) {
	if _, err := o.settings(); err != nil {
		return nil, err
	}
	progress := startProgress(o.ErrOut)
	defer progress.stop()
	if len(o.from) > 0 {
		progress.set("Reading " + o.from[0])
		return snapshot.FromFiles(o.from, o.In)
	}
	config, err := o.kube.ToRESTConfig()
	if err != nil {
		return nil, err
	}
	if request.Namespace, err = o.namespace(); err != nil {
		return nil, err
	}
	progress.set("Reading " + config.Host)
	if o.configFile == "" {
		if err := o.adoptInstalled(ctx, config); err != nil {
			return nil, err
		}
	}
	request.Recognisers, request.PageSize = o.loaded.Recognisers, o.chunkSize
	request.Progress = func(resource string, objects int) { progress.set(fmt.Sprintf("Reading %s: %d", resource, objects)) }
	return snapshot.FromCluster(ctx, config, request)
}
