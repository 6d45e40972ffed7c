package input

import (
	"context"
	"fmt"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/client-go/rest"

	"berth.dev/berth/internal/cli/terminal"
	"berth.dev/berth/internal/source/config"
	"berth.dev/berth/internal/source/snapshot"
)

// Scope is how much of a cluster a command needs. The zero value is all of it. Files are always read whole.
type Scope struct {
	// Resources, if any, are the only built-in ones to read.
	Resources []string
	// OneNamespace keeps to the namespace of [Reader.Namespace].
	OneNamespace bool
	// MakesPods is as in [snapshot.Request].
	MakesPods bool
}

// LoadConfig reads the file of --config, once. Read does so too, so a command calls it only to refuse a bad file sooner.
func (r *Reader) LoadConfig() error {
	if r.settings != nil {
		return nil
	}
	settings, err := readConfig(r.configFile)
	if err != nil {
		return err
	}
	r.settings = settings
	return nil
}

// Read reads the files of --from, or else as much of the cluster as the user may. It also returns the configuration that
// applies: that of --config, else the one installed in the cluster, else Berth's defaults.
func (r *Reader) Read(ctx context.Context, scope Scope) (*snapshot.Snapshot, *config.Settings, error) {
	if err := r.LoadConfig(); err != nil {
		return nil, nil, err
	}
	progress := terminal.StartProgress(r.streams.ErrOut, "Reading")
	defer progress.Stop()
	if !r.FromFiles() {
		return r.readCluster(ctx, scope, progress)
	}
	progress.Set("Reading " + r.from[0])
	objects, err := snapshot.FromFiles(r.from, r.streams.In)
	return objects, r.settings, err
}

// Widen returns what a simulation needs, given a snapshot that Read has returned for a smaller scope which has the nodes, pods and
// storage. It lists those again only if they are of one namespace.
func (r *Reader) Widen(ctx context.Context, narrow *snapshot.Snapshot) (*snapshot.Snapshot, error) {
	if r.FromFiles() {
		return narrow, nil
	}
	if narrow.Namespace != "" {
		whole, _, err := r.Read(ctx, Scope{MakesPods: true})
		return whole, err
	}
	further := []string{
		snapshot.Namespaces, snapshot.PriorityClasses, snapshot.Quotas, snapshot.LimitRanges, snapshot.RuntimeClasses, snapshot.Moves,
	}
	rest, _, err := r.Read(ctx, Scope{Resources: further, MakesPods: true})
	if err != nil {
		return nil, err
	}
	return narrow.With(rest, further), nil
}

func (r *Reader) readCluster(ctx context.Context, scope Scope, progress *terminal.Progress) (*snapshot.Snapshot, *config.Settings, error) {
	server, request, err := r.connect(scope)
	if err != nil {
		return nil, nil, err
	}
	progress.Set("Reading " + server.Host)

	// The configuration comes first, since its recognisers say which operators' resources to list.
	settings, err := r.settingsFor(ctx, server)
	if err != nil {
		return nil, nil, err
	}
	request.Recognisers = settings.Recognisers
	request.Progress = func(resource string, objects int) {
		progress.Set(fmt.Sprintf("Reading %s: %d", resource, objects))
	}
	objects, err := snapshot.FromCluster(ctx, server, request)
	return objects, settings, err
}

// connect returns the server that the flags name, and what to ask of it.
func (r *Reader) connect(scope Scope) (*rest.Config, snapshot.Request, error) {
	server, err := r.kube.ToRESTConfig()
	if err != nil {
		return nil, snapshot.Request{}, err
	}
	namespace, err := r.Namespace()
	if err != nil {
		return nil, snapshot.Request{}, err
	}
	return server, snapshot.Request{
		Namespace: namespace,
		Only:      scope.OneNamespace,
		Resources: scope.Resources,
		MakesPods: scope.MakesPods,
		PageSize:  r.chunkSize,
	}, nil
}

// settingsFor prefers --config to the configuration that Berth's chart has put in the cluster, and that to the defaults.
// Only the chart's own namespace is asked, since anyone could make a ConfigMap of that name in theirs.
func (r *Reader) settingsFor(ctx context.Context, server *rest.Config) (*config.Settings, error) {
	if r.configFile != "" {
		return r.settings, nil
	}
	installed, err := config.Installed(ctx, server, config.LeaseNamespace)
	if apierrors.IsNotFound(err) || apierrors.IsForbidden(err) {
		return r.settings, nil
	}
	if err != nil {
		return nil, fmt.Errorf("cannot read the cluster; check --kubeconfig and --context, or read a file with --from: %w", err)
	}
	return installed, nil
}

// Glance is Read for a completion, which has nowhere to show an error or its progress. After an error, the snapshot is empty.
func (r *Reader) Glance(ctx context.Context, scope Scope) *snapshot.Snapshot {
	if r.UsesStdin() {
		return &snapshot.Snapshot{} // The shell would hang, waiting for input.
	}
	objects, err := r.readQuietly(ctx, scope)
	if err != nil {
		return &snapshot.Snapshot{}
	}
	return objects
}

func (r *Reader) readQuietly(ctx context.Context, scope Scope) (*snapshot.Snapshot, error) {
	if r.FromFiles() {
		return snapshot.FromFiles(r.from, nil)
	}
	server, request, err := r.connect(scope)
	if err != nil {
		return nil, err
	}
	return snapshot.FromCluster(ctx, server, request)
}
