package app

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"time"

	"github.com/spf13/pflag"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/wait"
	apimachineryversion "k8s.io/apimachinery/pkg/version"
	"k8s.io/client-go/discovery"
	"k8s.io/client-go/tools/clientcmd"
	"k8s.io/klog/v2"
	schedulerv1 "k8s.io/kube-scheduler/config/v1"
	"k8s.io/kubernetes/cmd/kube-scheduler/app/options"
	"k8s.io/kubernetes/pkg/scheduler/apis/config/scheme"

	"berth.dev/berth/internal/kube/compat"
)

const (
	emulatedVersion = "emulated-version"
	// serverPatience is how long start-up waits for the API server.
	serverPatience = time.Minute
	// requestTimeout is how long it waits for each answer.
	requestTimeout = 5 * time.Second
)

// followServer sets --emulated-version to the API server's release, unless the user has set it. A scheduler that is
// newer than its server would wait for ever for APIs that are not there. It returns a warning, if there is one.
func followServer(ctx context.Context, flags *pflag.FlagSet, opts *options.Options) (string, error) {
	kubeconfig, err := kubeconfigOf(opts)
	if err != nil {
		return "", err
	}
	// Writing out the configuration needs no server.
	if opts.WriteConfigTo != "" {
		return "", nil
	}
	info, err := serverVersion(ctx, opts.Master, kubeconfig)
	if err != nil {
		return "", err
	}
	served, err := compat.Served(info)
	if err != nil {
		return err.Error(), nil //nolint:nilerr // A server with an odd version may work all the same.
	}
	warning, err := compat.Check(served)
	if err != nil {
		return warning, err
	}

	isOlder := served.LessThan(compat.Newest())
	if isOlder && !flags.Changed(emulatedVersion) {
		return warning, flags.Set(emulatedVersion, served.String())
	}
	return warning, nil
}

// kubeconfigOf returns the path that upstream will connect with. It ignores --kubeconfig if there is a configuration file.
func kubeconfigOf(opts *options.Options) (string, error) {
	if opts.ConfigFile == "" {
		return opts.Deprecated.Kubeconfig, nil
	}
	file, err := decodeFile(opts.ConfigFile)
	if err != nil {
		return "", fmt.Errorf("reading %s: %w", opts.ConfigFile, err)
	}
	return file.ClientConnection.Kubeconfig, nil
}

// decodeFile decodes a configuration strictly, but without its defaults, which depend on the feature gates.
func decodeFile(path string) (*schedulerv1.KubeSchedulerConfiguration, error) {
	data, err := os.ReadFile(filepath.Clean(path))
	if err != nil {
		return nil, err
	}
	file := &schedulerv1.KubeSchedulerConfiguration{}
	if err := runtime.DecodeInto(scheme.Codecs.UniversalDeserializer(), data, file); err != nil {
		return nil, err
	}
	return file, file.DecodeNestedObjects(scheme.Codecs.UniversalDeserializer())
}

// serverVersion asks the API server for its version, again and again for up to serverPatience.
func serverVersion(ctx context.Context, master, kubeconfig string) (*apimachineryversion.Info, error) {
	config, err := clientcmd.BuildConfigFromFlags(master, kubeconfig)
	if err != nil {
		return nil, fmt.Errorf("outside a cluster, give --kubeconfig, or clientConnection.kubeconfig with --config: %w", err)
	}
	config.Timeout = requestTimeout
	client, err := discovery.NewDiscoveryClientForConfig(config)
	if err != nil {
		return nil, err
	}

	var info *apimachineryversion.Info
	var lastErr error
	answers := func(context.Context) (bool, error) {
		info, lastErr = client.ServerVersion()
		if lastErr != nil {
			klog.FromContext(ctx).Info("Waiting for the API server", "err", lastErr)
		}
		return lastErr == nil, nil
	}
	if err := wait.PollUntilContextTimeout(ctx, time.Second, serverPatience, true, answers); err != nil {
		// The poll's own error says only that it gave up.
		return nil, fmt.Errorf("asking the API server at %s for its version: %w", config.Host, lastErr)
	}
	return info, nil
}
