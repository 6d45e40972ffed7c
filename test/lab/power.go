package lab

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"berth.dev/berth/test/internal/process"
)

// StartNode starts a node that is stopped, with what its disks held, and waits until it reports that it is ready.
func (l *Lab) StartNode(ctx context.Context, name string) error {
	n, err := l.node(name)
	if err != nil {
		return err
	}
	n.mu.Lock()
	defer n.mu.Unlock()
	if n.retired {
		return errors.New("the lab is closed")
	}
	if n.host != nil {
		return fmt.Errorf("node %s is running", name)
	}
	machine, err := l.hub.StartAnother()
	if err != nil {
		return err
	}
	n.host = machine
	if err := l.boot(ctx, n); err != nil {
		_ = l.stop(context.WithoutCancel(ctx), n) // It may have had no cable to pull.
		return fmt.Errorf("starting node %s: %w", name, err)
	}
	return nil
}

// StopNode kills every process of a node at once. Unlike in a loss of power, what they had written is not lost.
func (l *Lab) StopNode(ctx context.Context, name string) error {
	return l.whileRunning(name, func(n *node) error { return l.stop(ctx, n) })
}

// SignalContainer sends a signal, such as SIGKILL, to a container, which is given by the id in its pod's status.
func (l *Lab) SignalContainer(ctx context.Context, nodeName, containerID, signal string) error {
	return l.whileRunning(nodeName, func(n *node) error {
		return n.host.Run(ctx, ctr("tasks", "kill", "--signal="+signal, strings.TrimPrefix(containerID, "containerd://")))
	})
}

// SignalProcesses sends a signal, such as STOP, to those of a container's processes whose command lines match a pattern.
func (l *Lab) SignalProcesses(ctx context.Context, nodeName, containerID, signal, pattern string) error {
	tasks, err := l.RunOn(ctx, nodeName, ctr("tasks", "list")...)
	if err != nil {
		return err
	}
	for line := range strings.Lines(tasks) {
		columns := strings.Fields(line)
		if len(columns) > 1 && "containerd://"+columns[0] == containerID {
			_, err := l.RunOn(ctx, nodeName, "pkill", "--signal="+signal, "--ns="+columns[1], "--nslist=pid", "--full", pattern)
			return err
		}
	}
	return fmt.Errorf("node %s does not run the container %s", nodeName, containerID)
}

// RunOn runs a command as the root of a node, and returns its output. What it mounts is the node's alone, until that stops.
func (l *Lab) RunOn(ctx context.Context, nodeName string, args ...string) (output string, err error) {
	err = l.whileRunning(nodeName, func(n *node) error {
		output, err = process.Command{Args: n.host.Command(args...)}.Output(ctx)
		return err
	})
	return output, err
}

func (l *Lab) whileRunning(name string, act func(*node) error) error {
	n, err := l.node(name)
	if err != nil {
		return err
	}
	n.mu.Lock()
	defer n.mu.Unlock()
	if n.host == nil {
		return fmt.Errorf("node %s is stopped", name)
	}
	return act(n)
}

// stop pulls the cable first, since a machine that dies does not close its connections.
func (l *Lab) stop(ctx context.Context, n *node) error {
	err := l.disconnectNode(ctx, n)
	n.host.Close()
	n.host = nil
	return err
}

func (l *Lab) boot(ctx context.Context, n *node) error {
	err := n.host.Run(ctx,
		[]string{"hostname", n.name},
		[]string{"mount", "-t", "tmpfs", "run", "/run"},
		[]string{"mount", "--bind", n.dir() + "/lib", "/var/lib"},
		[]string{"mount", "--bind", n.dir() + "/log", "/var/log"},
		// A new /sys shows the node's own network. The kubelet insists on finding cgroups there, though it cannot write them.
		[]string{"mount", "--mkdir", "--rbind", "/sys/fs/cgroup", "/run/cgroup"},
		[]string{"mount", "-t", "sysfs", "sys", "/sys"},
		[]string{"mount", "--rbind", "/run/cgroup", "/sys/fs/cgroup"},
		// The storage driver's mounts must reach the kubelet from inside a container.
		[]string{"mount", "--make-rshared", "/"},
	)
	if err != nil {
		return err
	}
	if err := l.connectNode(ctx, n, n.host); err != nil {
		return err
	}
	if err := l.startContainerd(ctx, n); err != nil {
		return err
	}

	// The conntrack settings are not the node's to change, and 0 leaves each alone.
	err = l.serve(ctx, n.host, n.name+"-kube-proxy", []string{
		"kube-proxy", "--kubeconfig=" + hostsKubeconfig, "--proxy-mode=nftables", "--cluster-cidr=" + podsNetwork,
		"--conntrack-max-per-core=0", "--conntrack-tcp-timeout-established=0", "--conntrack-tcp-timeout-close-wait=0",
	}, nil)
	if err != nil {
		return err
	}
	started := time.Now()
	return l.serve(ctx, n.host, n.name+"-kubelet", []string{
		"kubelet", "--kubeconfig=" + hostsKubeconfig, "--config=" + n.dir() + "/kubelet.yaml", "--v=2",
		"--node-ip=" + n.address(), "--node-labels=" + corev1.LabelTopologyZone + "=" + n.zone,
	}, func(ctx context.Context) error { return l.readySince(ctx, n.name, started) })
}

func (l *Lab) startContainerd(ctx context.Context, n *node) error {
	err := l.serve(ctx, n.host, n.name+"-containerd", []string{"containerd", "--config=" + n.dir() + "/containerd.toml"},
		func(ctx context.Context) error { return n.host.Run(ctx, ctr("version")) })
	if err != nil || n.hasImages {
		return err
	}
	for _, image := range l.options.Images {
		if err := n.host.Run(ctx, ctr("images", "import", cacheDir+"/"+image.Archive())); err != nil {
			return err
		}
	}
	n.hasImages = true
	return nil
}

// readySince does not believe a report from before the node's start.
func (l *Lab) readySince(ctx context.Context, name string, started time.Time) error {
	node, err := l.Client.CoreV1().Nodes().Get(ctx, name, metav1.GetOptions{})
	if err != nil {
		return err
	}
	ready := slices.ContainsFunc(node.Status.Conditions, func(c corev1.NodeCondition) bool {
		fresh := !c.LastHeartbeatTime.Time.Before(started.Truncate(time.Second))
		return c.Type == corev1.NodeReady && c.Status == corev1.ConditionTrue && fresh
	})
	if !ready {
		return errors.New("the node is not ready")
	}
	return nil
}

// ctr returns a command line for containerd's client, about the kubelet's containers.
func ctr(args ...string) []string { return append([]string{"ctr", "--namespace=k8s.io"}, args...) }
