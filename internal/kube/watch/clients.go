package watch

import (
	"context"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/fields"
	"k8s.io/client-go/discovery"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/metadata"
	"k8s.io/client-go/rest"
)

// Clients are how a [Resource] reaches the API server. Any number of resources may share them.
type Clients struct {
	// Dynamic feeds the informers.
	Dynamic dynamic.Interface
	// Metadata makes the probes, and the lists of [Resource.CatchUp].
	Metadata metadata.Interface
	// Discovery tells a resource that is forbidden from one that is not installed.
	Discovery Discovery

	// fieldSelector is empty unless only the objects of one name are read.
	fieldSelector string
	// usuallyDenied is as in UsuallyDenied.
	usuallyDenied bool
}

// UsuallyDenied returns clients for a resource that Berth may read only if a feature is turned on. A denial is then not logged,
// and is checked less often.
func (c Clients) UsuallyDenied() Clients {
	c.usuallyDenied = true
	return c
}

// Named returns clients that read only the objects of one name, in any namespace. RBAC can grant just that. An empty name
// stands for all.
func (c Clients) Named(name string) Clients {
	if name != "" {
		c.fieldSelector = fields.OneTermEqualSelector(metav1.ObjectNameField, name).String()
	}
	return c
}

func (c Clients) narrow(options *metav1.ListOptions) { options.FieldSelector = c.fieldSelector }

// Discovery is the part of a discovery client that says which resources are installed.
type Discovery interface {
	ServerResourcesForGroupVersionWithContext(ctx context.Context, groupVersion string) (*metav1.APIResourceList, error)
}

// NewClients returns the clients of an API server.
func NewClients(server *rest.Config) (Clients, error) {
	dynamicClient, err := dynamic.NewForConfig(server)
	if err != nil {
		return Clients{}, err
	}

	// A limit in the client would be one queue for all namespaces, in which a busy one delays the rest. Each namespace has
	// at most one list of a resource in flight, and the API server's priority and fairness bounds their sum.
	unthrottled := rest.CopyConfig(server)
	unthrottled.QPS = -1
	unthrottled.RateLimiter = nil
	metadataClient, err := metadata.NewForConfig(unthrottled)
	if err != nil {
		return Clients{}, err
	}
	discoveryClient, err := discovery.NewDiscoveryClientForConfig(unthrottled)
	if err != nil {
		return Clients{}, err
	}
	return Clients{Dynamic: dynamicClient, Metadata: metadataClient, Discovery: discoveryClient}, nil
}
