package app

import (
	"context"
	"fmt"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/client-go/rest"

	"berth.dev/berth/internal/source/config"
)

// settings returns the configuration of --config, else the installed one, else Berth's defaults. Reading a cluster
// changes it in place, if one is installed there.
func (o *options) settings() (_ *config.Settings, err error) {
	if o.loaded == nil {
		o.loaded, err = config.FromFile(o.configFile)
	}
	return o.loaded, err
}

// adoptInstalled takes the configuration that Berth's chart has put in the cluster, if the user may read it. Only the
// chart's own namespace is asked, since anyone could make a ConfigMap of that name in theirs.
func (o *options) adoptInstalled(ctx context.Context, cluster *rest.Config) error {
	installed, err := config.Installed(ctx, cluster, config.LeaseNamespace)
	switch {
	case err == nil:
		*o.loaded = *installed
	case !apierrors.IsNotFound(err) && !apierrors.IsForbidden(err):
		return fmt.Errorf("cannot read the cluster; check --kubeconfig and --context, or read a file with --from: %w", err)
	}
	return nil
}
