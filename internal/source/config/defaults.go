package config

import (
	"cmp"

	schedulerv1 "k8s.io/kube-scheduler/config/v1"
	"k8s.io/kubernetes/pkg/scheduler/apis/config/scheme"
	configv1 "k8s.io/kubernetes/pkg/scheduler/apis/config/v1"
	"k8s.io/utils/ptr"

	berth "berth.dev/berth/pkg/apis/berth/v1alpha1"
	_ "berth.dev/berth/pkg/apis/config/scheme" // Registers the arguments.
)

// The defaults that differ from upstream's.
const (
	LeaseName      = "berth"
	LeaseNamespace = "berth-system"
	// A member with two claims costs four writes and an event, so upstream's 50 a second would place a dozen.
	QPS   = 300
	Burst = 600
)

// InstallDefaults makes [SetDefaults] apply to every configuration that this process loads, and to the one that it
// uses without a file.
func InstallDefaults() {
	scheme.Scheme.AddTypeDefaultingFunc(&schedulerv1.KubeSchedulerConfiguration{}, func(obj any) {
		SetDefaults(obj.(*schedulerv1.KubeSchedulerConfiguration))
	})
}

// SetDefaults fills in Berth's defaults, and then upstream's. A file that leaves out the profile's name or the lease
// must not make this a second default scheduler.
func SetDefaults(c *schedulerv1.KubeSchedulerConfiguration) {
	c.LeaderElection.ResourceName = cmp.Or(c.LeaderElection.ResourceName, LeaseName)
	c.LeaderElection.ResourceNamespace = cmp.Or(c.LeaderElection.ResourceNamespace, LeaseNamespace)
	c.ClientConnection.QPS = cmp.Or(c.ClientConnection.QPS, QPS)
	c.ClientConnection.Burst = cmp.Or(c.ClientConnection.Burst, Burst)
	if len(c.Profiles) == 0 {
		c.Profiles = []schedulerv1.KubeSchedulerProfile{{}}
	}
	if len(c.Profiles) == 1 && c.Profiles[0].SchedulerName == nil {
		c.Profiles[0].SchedulerName = ptr.To(berth.SchedulerName)
	}
	for i := range c.Profiles {
		addPlugins(&c.Profiles[i])
	}
	addQueueSort(c.Profiles)
	configv1.SetObjectDefaults_KubeSchedulerConfiguration(c)
}
