package lab

import (
	"context"
	"errors"
	"fmt"
	"net"
	"os"
	"path/filepath"
	"sync"

	"golang.org/x/sync/errgroup"

	"berth.dev/berth/test/internal/admin"
	"berth.dev/berth/test/internal/build"
	"berth.dev/berth/test/internal/controlplane"
	"berth.dev/berth/test/internal/process"
	"berth.dev/berth/test/lab/host"
	"berth.dev/berth/test/lab/image"
	"berth.dev/berth/test/lab/supply"
)

// Where every host sees the lab's files.
const (
	// stateDir is the scratch directory.
	stateDir = "/srv"
	// repositoryBin is the repository's bin.
	repositoryBin = stateDir + "/bin"
	cacheDir      = stateDir + "/" + supply.Dir
	// hostsKubeconfig is the administrator's, with the API server's address inside the lab.
	hostsKubeconfig = stateDir + "/hosts.kubeconfig"
)

// Options configures a Lab.
type Options struct {
	// Nodes are at most MaxNodes names such as a-1. What comes before the dash is the zone.
	Nodes []string
	// Images are put on every node, where no others can be pulled.
	Images []image.Image
	// LogDir, if set, takes the logs of the lab's own programs, and outlasts it.
	LogDir string
	// Progress, if set, is told of each step of the start, in words for a person.
	Progress func(step string)
}

// Lab is a running lab. It starts with no storage and no Berth. Its methods are safe for concurrent use.
type Lab struct {
	// Admin acts as the cluster's administrator.
	*admin.Admin
	// LogDir holds the logs of the control plane, and of each node's kubelet, containerd and kube-proxy.
	LogDir string

	options     Options
	cache       supply.Cache
	scratch     *host.Scratch
	hub         *host.Host
	entrance    net.Listener
	credentials *controlplane.Credentials
	processes   *process.Group
	nodes       []*node

	closing sync.Once
}

// Start fetches and builds whatever is out of date, and starts a lab. ctx bounds only the start. The lab ends with Close,
// or else with this process.
func Start(ctx context.Context, options Options) (*Lab, error) {
	if err := Check(); err != nil {
		return nil, err
	}
	if options.Progress == nil {
		options.Progress = func(string) {}
	}
	options.Images = append([]image.Image{image.Idle}, options.Images...)
	nodes, err := newNodes(options.Nodes)
	if err != nil {
		return nil, err
	}
	root, err := build.Root(ctx)
	if err != nil {
		return nil, err
	}
	l := &Lab{options: options, nodes: nodes, cache: supply.Cache{Root: root, Progress: options.Progress}}
	if err := l.provide(ctx); err != nil {
		return nil, err
	}
	l.scratch, err = host.NewScratch()
	if err != nil {
		return nil, err
	}
	for _, step := range []func(context.Context) error{l.writeFiles, l.startHub, l.startControlPlane, l.startNodes} {
		if err := step(ctx); err != nil {
			return nil, errors.Join(err, l.Close())
		}
	}
	return l, nil
}

// Close ends every process of the lab and removes its files. It may be called more than once.
func (l *Lab) Close() (err error) {
	l.closing.Do(func() {
		for _, n := range l.nodes {
			n.retire()
		}
		if l.entrance != nil {
			err = l.entrance.Close()
		}
		if l.hub != nil {
			l.hub.Close()
		}
		// All that is left of each is the nsenter that waited for it.
		if l.processes != nil {
			l.processes.Close()
		}
		err = errors.Join(err, l.scratch.Close())
	})
	return err
}

// writeFiles fills the scratch directory with all that the hosts will read there.
func (l *Lab) writeFiles(context.Context) (err error) {
	l.LogDir = l.options.LogDir
	if l.LogDir == "" {
		l.LogDir = l.outside(stateDir + "/logs")
	}
	l.processes = process.NewGroup(l.LogDir)
	l.credentials, err = controlplane.WriteCredentials(l.scratch.Dir, net.ParseIP(hubAddress), net.ParseIP(apiServiceAddress))
	if err != nil {
		return err
	}
	errs := []error{
		os.MkdirAll(l.LogDir, 0o750),
		os.Mkdir(l.outside(repositoryBin), 0o750),
		l.credentials.WriteKubeconfig(l.outside(hostsKubeconfig), "https://"+apiServerAddress, l.credentials.AdminToken),
		os.WriteFile(l.outside(corefilePath), []byte(corefile), 0o600),
	}
	for _, n := range l.nodes {
		errs = append(errs, n.writeFiles(l.outside(n.dir())))
	}
	if err := errors.Join(errs...); err != nil {
		return fmt.Errorf("writing the lab's files: %w", err)
	}
	return l.scratch.HandOver()
}

func (l *Lab) startNodes(ctx context.Context) error {
	l.options.Progress("Starting the nodes")
	group, ctx := errgroup.WithContext(ctx)
	for _, n := range l.nodes {
		group.Go(func() error { return l.StartNode(ctx, n.name) })
	}
	return group.Wait()
}

// outside turns a path under stateDir into the one by which the real machine knows it.
func (l *Lab) outside(path string) string { return filepath.Join(l.scratch.Dir, path[len(stateDir):]) }

// serve runs a server on a host until the host ends, and waits until ready, if set, succeeds.
func (l *Lab) serve(ctx context.Context, on *host.Host, name string, args []string, ready func(context.Context) error) error {
	command := on.Command(args...)
	_, err := l.processes.Start(ctx, process.Spec{Name: name, Binary: command[0], Args: command[1:], Ready: ready})
	return err
}
