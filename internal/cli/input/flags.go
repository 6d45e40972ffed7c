package input

import (
	"cmp"
	"fmt"
	"maps"
	"slices"

	"github.com/spf13/pflag"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/cli-runtime/pkg/genericclioptions"
	"k8s.io/cli-runtime/pkg/genericiooptions"
	"k8s.io/client-go/rest"

	"berth.dev/berth/internal/source/config"
)

// Stdin is the path that stands for standard input.
const Stdin = "-"

// Reader reads the cluster, or the files, that its flags name.
type Reader struct {
	streams genericiooptions.IOStreams

	kube       *genericclioptions.ConfigFlags
	from       []string
	configFile string
	chunkSize  int64

	// settings are nil until LoadConfig has run.
	settings *config.Settings
}

// NewReader returns a reader that shows its progress on the streams' standard error.
func NewReader(streams genericiooptions.IOStreams) *Reader {
	return &Reader{streams: streams, kube: genericclioptions.NewConfigFlags(true)}
}

// AddFlags adds the reader's flags, with kubectl's for the connection.
func (r *Reader) AddFlags(flags *pflag.FlagSet) {
	flags.StringArrayVar(&r.from, "from", nil,
		"Read the output of kubectl get -o yaml or -o json from this `file` in place of a cluster. Repeatable; - is standard input")
	flags.StringVar(&r.configFile, "config", "",
		"The scheduler's configuration `file`, for its defaultPolicy and recognisers, in place of the installed one")
	flags.Int64Var(&r.chunkSize, "chunk-size", 500, "Read long lists in pages of this size, or whole with 0")
	r.kube.AddFlags(flags)
}

// Validate checks the reader's flags.
func (r *Reader) Validate() error {
	if r.chunkSize < 0 {
		return fmt.Errorf("--chunk-size is %d; use 0 or more", r.chunkSize)
	}
	return nil
}

// FromFiles reports whether --from takes the place of a cluster.
func (r *Reader) FromFiles() bool { return len(r.from) > 0 }

// UsesStdin reports whether --from reads standard input, which can be read only once.
func (r *Reader) UsesStdin() bool { return slices.Contains(r.from, Stdin) }

// NamespaceGiven reports whether the user has named a namespace with -n.
func (r *Reader) NamespaceGiven() bool { return *r.kube.Namespace != "" }

// Namespace returns the namespace of -n, or else of the context. A file has no context, so there it is "default".
func (r *Reader) Namespace() (string, error) {
	if r.FromFiles() {
		return cmp.Or(*r.kube.Namespace, metav1.NamespaceDefault), nil
	}
	namespace, _, err := r.kube.ToRawKubeConfigLoader().Namespace()
	return namespace, err
}

// Server returns the connection that the flags name, for a command that writes.
func (r *Reader) Server() (*rest.Config, error) { return r.kube.ToRESTConfig() }

// Contexts returns the names of the kubeconfig's contexts, in order. It has none if the kubeconfig cannot be read.
func (r *Reader) Contexts() []string {
	kubeconfig, _ := r.kube.ToRawKubeConfigLoader().RawConfig()
	return slices.Sorted(maps.Keys(kubeconfig.Contexts))
}
