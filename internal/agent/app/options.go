package app

import (
	"errors"
	"fmt"
	"path"
	"path/filepath"
	"strings"
	"time"

	"github.com/spf13/pflag"

	"berth.dev/berth/internal/agent/publisher"
	"berth.dev/berth/internal/model/measured"
)

const shortestInterval = time.Second

// options are the flags. An empty address turns its server off.
type options struct {
	publisher.Settings
	kubeconfig string
	// directories are as typed. complete reads them into the Settings.
	directories []string

	metricsAddress string
	healthAddress  string
}

func (o *options) addFlags(flags *pflag.FlagSet) {
	flags.StringVar(&o.kubeconfig, "kubeconfig", "", "A kubeconfig `file`. Without one, the pod's ServiceAccount is used.")
	flags.StringVar(&o.Namespace, "namespace", "berth-system", "Berth's own namespace, for the figures.")
	flags.StringVar(&o.Node, "node", "", "The `name` of the node that the agent runs on. It is required.")

	flags.StringVar(&o.HostRoot, "host-root", "/host", "The `directory` under which the node's directories are mounted.")
	flags.StringArrayVar(&o.HostPaths, "host-path", []string{"/"},
		"A `directory` of the node's that is mounted, at the same path under --host-root. It can be repeated.")
	flags.StringArrayVar(&o.directories, "directory", nil,
		"Where a storage class makes its volumes, as `class=/path`. It can be repeated, also for one class.")
	flags.StringSliceVar(&o.LocalPathNamespaces, "local-path-namespaces", []string{"kube-system", "local-path-storage"},
		"The namespaces in which to look for the ConfigMap local-path-config.")
	o.Reserve = measured.DefaultReserve()
	flags.Var(&o.Reserve, "reserve", "How much of each file system is never promised: a share, or a size such as 20Gi.")
	flags.DurationVar(&o.Interval, "interval", publisher.LongestInterval,
		"How often to measure. A new volume or class is measured at once.")

	flags.StringVar(&o.metricsAddress, "metrics-bind-address", "", "Serve /metrics over HTTPS, to authorised callers, at this `host:port`.")
	flags.StringVar(&o.healthAddress, "health-probe-bind-address", "", "Serve /healthz and /readyz at this `host:port`.")
}

// complete checks the flags, and fills in what follows from them.
func (o *options) complete() (err error) {
	if o.Node == "" {
		return errors.New("--node is not set; give the name of the node that the agent runs on")
	}
	if o.Interval < shortestInterval || o.Interval > publisher.LongestInterval {
		return fmt.Errorf("--interval is %s; use %s to %s", o.Interval, shortestInterval, publisher.LongestInterval)
	}
	// The list of mounts has paths without links.
	o.HostRoot, err = filepath.EvalSymlinks(o.HostRoot)
	if err != nil || !filepath.IsAbs(o.HostRoot) {
		return errors.Join(errors.New("--host-root must be the absolute path at which the node's directories are mounted"), err)
	}
	for _, directory := range o.HostPaths {
		if !path.IsAbs(directory) {
			return fmt.Errorf("--host-path is %q; begin it with a slash", directory)
		}
	}
	o.Directories = map[string][]string{}
	for _, pair := range o.directories {
		class, directory, _ := strings.Cut(pair, "=")
		if class == "" || !path.IsAbs(directory) {
			return fmt.Errorf("--directory is %q; give a storage class and an absolute path, as in fast=/mnt/fast", pair)
		}
		o.Directories[class] = append(o.Directories[class], directory)
	}
	return nil
}
