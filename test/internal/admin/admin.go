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
func New(root, kubeconfig string, env []string) (*Admin, error) {
	rules := &clientcmd.ClientConfigLoadingRules{ExplicitPath: kubeconfig}
	file, err := rules.Load()
	if err != nil {
		return nil, fmt.Errorf("reading the kubeconfig: %w", err)
	}
	config, err := clientcmd.NewDefaultClientConfig(*file, nil).ClientConfig()
	if err != nil {
		return nil, fmt.Errorf("reading %s: %w", kubeconfig, err)
	}
	config.QPS = -1 // This turns the rate limit off.
	typedClient, err := kubernetes.NewForConfig(config)
	if err != nil {
		return nil, err
	}
	dynamicClient, err := dynamic.NewForConfig(config)
	if err != nil {
		return nil, err
	}
	return &Admin{
		Kubeconfig: kubeconfig,
		Config:     config,
		Client:     typedClient,
		Dynamic:    dynamicClient,
		root:       root,
		env:        env,
	}, nil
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
