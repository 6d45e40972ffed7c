package app

import (
	"testing"
	"time"

	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/leaderelection"
	serverconfig "k8s.io/kubernetes/cmd/kube-scheduler/app/config"

	"berth.dev/berth/internal/kube/fence"
)

func TestUpstreamsClientHasOneTransportToFence(t *testing.T) {
	for _, election := range []*leaderelection.LeaderElectionConfig{nil, {RenewDeadline: time.Second}} {
		client := kubernetes.NewForConfigOrDie(rest.AddUserAgent(&rest.Config{Host: "https://api.invalid"}, "scheduler"))
		ofDevices := client.ResourceV1().RESTClient().(*rest.RESTClient).Client
		before := ofDevices.Transport
		completed := (&serverconfig.Config{Client: client, LeaderElection: election}).Complete()
		if err := fenceWrites(t.Context(), fence.New(), &completed); err != nil {
			t.Fatal(err)
		}
		if fenced := ofDevices.Transport != before; fenced != (election != nil) {
			t.Errorf("with the election %v, another API group's client is fenced: %t. fenceWrites in leading.go needs all groups "+
				"of a clientset to share one HTTP client", election, fenced)
		}
	}
}
