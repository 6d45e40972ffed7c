package lab

import (
	"context"
	"path/filepath"
	"slices"

	"berth.dev/berth/test/internal/admin"
	"berth.dev/berth/test/internal/build"
	"berth.dev/berth/test/internal/controlplane"
	"berth.dev/berth/test/lab/host"
)

const (
	corefilePath = stateDir + "/Corefile"
	corefile     = `.:53 {
  bind ` + hubAddress + `
  kubernetes cluster.local in-addr.arpa {
    kubeconfig ` + hostsKubeconfig + ` ` + controlplane.KubeconfigContext + `
  }
}
`
)

// startHub starts the host whose mounts the nodes copy, and opens the way to the API server.
func (l *Lab) startHub(ctx context.Context) (err error) {
	l.hub, err = host.Start(l.scratch, l.environment())
	if err != nil {
		return err
	}
	if err := l.hub.Share(ctx, filepath.Join(l.cache.Root, "bin"), l.outside(repositoryBin)); err != nil {
		return err
	}
	if err := l.hub.Share(ctx, l.scratch.Dir, stateDir); err != nil {
		return err
	}
	if err := l.checkKernel(ctx); err != nil {
		return err
	}
	if err := l.connectHub(ctx); err != nil {
		return err
	}

	l.entrance, err = l.hub.Forward(ctx, apiServerAddress)
	if err != nil {
		return err
	}
	kubeconfig := l.outside(stateDir + "/admin.kubeconfig")
	if err := l.credentials.WriteKubeconfig(kubeconfig, "https://"+l.entrance.Addr().String(), l.credentials.AdminToken); err != nil {
		return err
	}
	l.Admin, err = admin.New(l.cache.Root, kubeconfig, admin.Isolated(l.scratch.Dir))
	return err
}

// startControlPlane leaves every controller, timeout and rate limit at its default, unlike the sandbox.
func (l *Lab) startControlPlane(ctx context.Context) error {
	l.options.Progress("Starting the control plane")
	const etcdURL = "http://127.0.0.1:2379"
	const etcdPeerURL = "http://127.0.0.1:2380"
	client := []string{"--kubeconfig=" + hostsKubeconfig, "--leader-elect=false", "--secure-port=0"}
	for _, server := range []struct {
		program build.Program
		env     []string
		args    []string
		ready   func(context.Context) error
	}{
		{program: build.Etcd, args: controlplane.EtcdFlags(stateDir, etcdURL, etcdPeerURL)},
		{program: build.APIServer, env: controlplane.APIServerEnvironment, ready: l.APIServerReady, args: slices.Concat(
			controlplane.ServingFlags(stateDir), controlplane.APIServerFlags(stateDir, etcdURL), []string{
				"--bind-address=" + hubAddress,
				"--advertise-address=" + hubAddress,
				"--allow-privileged",
				"--kubelet-client-certificate=" + filepath.Join(stateDir, controlplane.ProxyCertFile),
				"--kubelet-client-key=" + filepath.Join(stateDir, controlplane.ProxyKeyFile),
				"--kubelet-preferred-address-types=InternalIP",
				"--enable-aggregator-routing", // The hub has no kube-proxy, so it must call a Service's pods itself.
			})},
		{program: build.ControllerManager, ready: l.ControllersReady, args: slices.Concat(client, []string{
			"--root-ca-file=" + filepath.Join(stateDir, controlplane.CertFile),
			"--service-account-private-key-file=" + filepath.Join(stateDir, controlplane.SigningKeyFile),
			"--flex-volume-plugin-dir=" + stateDir + "/flexvolume",
			"--use-service-account-credentials", // Each controller then has a rate limit of its own, as kubeadm gives it.
		})},
		{program: build.StockScheduler, args: client},
	} {
		command := slices.Concat(server.env, []string{server.program.Path(stateDir)}, server.args)
		if err := l.serve(ctx, l.hub, filepath.Base(server.program.Binary), command, server.ready); err != nil {
			return err
		}
	}
	return l.serve(ctx, l.hub, "coredns", []string{"coredns", "-conf", corefilePath}, nil)
}
