// Package admin acts on a cluster as its administrator would: through the API, and with kubectl, helm and kubectl-berth.
// It uses the kubeconfig that it is given, and never looks for another.
package admin

import (
	"context"
	"fmt"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"
)

// Admin is the administrator of one cluster.
type Admin struct {
	// Kubeconfig is the path of the administrator's kubeconfig.
	Kubeconfig string
	// Config and the clients have no rate limit.
	Config  *rest.Config
	Client  kubernetes.Interface
	Dynamic dynamic.Interface

	root string
	env  []string
}

// New reads a kubeconfig. The client programs will run in the repository at root, with env as their environment.
func New(root, kubeconfig string, env []string) (a *Admin, err error) {
	a = &Admin{Kubeconfig: kubeconfig, root: root, env: env}
	file, err := (&clientcmd.ClientConfigLoadingRules{ExplicitPath: kubeconfig}).Load()
	if err != nil {
		return nil, fmt.Errorf("reading the kubeconfig: %w", err)
	}
	if a.Config, err = clientcmd.NewDefaultClientConfig(*file, nil).ClientConfig(); err != nil {
		return nil, fmt.Errorf("reading %s: %w", kubeconfig, err)
	}
	a.Config.QPS = -1
	if a.Client, err = kubernetes.NewForConfig(a.Config); err != nil {
		return nil, err
	}
	if a.Dynamic, err = dynamic.NewForConfig(a.Config); err != nil {
		return nil, err
	}
	return a, nil
}

// Isolated returns an environment with nothing of the user's. home is a directory for whatever the clients keep.
func Isolated(home string) []string { return []string{"HOME=" + home} }

func (a *Admin) environment() []string {
	return slices.Concat(a.env, []string{"KUBECONFIG=" + a.Kubeconfig})
}

// APIServerReady returns nil if the API server says that it is ready.
func (a *Admin) APIServerReady(ctx context.Context) error {
	return a.Client.Discovery().RESTClient().Get().AbsPath("/readyz").MaxRetries(0).Do(ctx).Error()
}

// ControllersReady returns nil once the controller manager has begun its work.
func (a *Admin) ControllersReady(ctx context.Context) error {
	_, err := a.Client.CoreV1().ServiceAccounts(metav1.NamespaceDefault).Get(ctx, "default", metav1.GetOptions{})
	return err
}
