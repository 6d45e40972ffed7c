package config

import (
	"cmp"
	"slices"

	"k8s.io/apimachinery/pkg/runtime"
	schedulerv1 "k8s.io/kube-scheduler/config/v1"
	"k8s.io/kubernetes/pkg/scheduler/apis/config/scheme"
	configv1 "k8s.io/kubernetes/pkg/scheduler/apis/config/v1"
	"k8s.io/kubernetes/pkg/scheduler/framework/plugins/names"
	"k8s.io/utils/ptr"

	berth "berth.dev/berth/pkg/apis/berth/v1alpha1"
	_ "berth.dev/berth/pkg/apis/config/scheme" // Registers the arguments.
	berthconfig "berth.dev/berth/pkg/apis/config/v1"
)

// The defaults that differ from upstream's.
const (
	LeaseName      = "berth"
	LeaseNamespace = "berth-system"
	// A member with two claims costs four writes and an event, so upstream's 50 a second would place a dozen.
	QPS   = 300
	Burst = 600
)

// plugins are in the order in which they must run, each with the stock plugin that it replaces.
var plugins = []struct{ name, replaces string }{
	{berthconfig.BerthPlacement, ""},
	{berthconfig.BerthVolumes, names.VolumeBinding},
	{berthconfig.BerthSeats, ""},
	{berthconfig.BerthPreemption, names.DefaultPreemption},
}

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
	configv1.SetObjectDefaults_KubeSchedulerConfiguration(c)
}

// addPlugins enables each of Berth's plugins that a profile does not disable, by its own name or by the name of the
// plugin that it replaces. Whatever order a profile lists them in, they run in theirs.
func addPlugins(p *schedulerv1.KubeSchedulerProfile) {
	if p.Plugins == nil {
		p.Plugins = &schedulerv1.Plugins{}
	}
	set := &p.Plugins.MultiPoint
	index := func(list []schedulerv1.Plugin, name string) int {
		return slices.IndexFunc(list, func(plugin schedulerv1.Plugin) bool { return plugin.Name == name })
	}
	for _, plugin := range plugins {
		entry := schedulerv1.Plugin{Name: plugin.name}
		if i := index(set.Enabled, plugin.name); i >= 0 {
			entry = set.Enabled[i]
			set.Enabled = slices.Delete(set.Enabled, i, i+1)
		} else if index(set.Disabled, "*") >= 0 || index(set.Disabled, plugin.name) >= 0 ||
			index(set.Disabled, plugin.replaces) >= 0 {
			continue
		}
		set.Enabled = append(set.Enabled, entry)
		if plugin.replaces != "" {
			replace(p, plugin.replaces, plugin.name)
		}
	}
}

// replace makes what a profile says of a stock plugin apply to the one that stands in for it.
func replace(p *schedulerv1.KubeSchedulerProfile, stock, ours string) {
	named := func(plugin schedulerv1.Plugin) bool { return plugin.Name == stock }
	set := &p.Plugins.MultiPoint
	if i := slices.IndexFunc(set.Enabled, named); i >= 0 {
		last := &set.Enabled[len(set.Enabled)-1]
		last.Weight = cmp.Or(last.Weight, set.Enabled[i].Weight)
		set.Enabled = slices.Delete(set.Enabled, i, i+1)
	}
	if !slices.ContainsFunc(set.Disabled, named) {
		set.Disabled = append(set.Disabled, schedulerv1.Plugin{Name: stock})
	}
	for _, point := range []*schedulerv1.PluginSet{
		&p.Plugins.PreEnqueue, &p.Plugins.PreFilter, &p.Plugins.Filter, &p.Plugins.PostFilter, &p.Plugins.PreScore,
		&p.Plugins.Score, &p.Plugins.Reserve, &p.Plugins.PreBind,
	} {
		for _, list := range [][]schedulerv1.Plugin{point.Enabled, point.Disabled} {
			if i := slices.IndexFunc(list, named); i >= 0 {
				list[i].Name = ours
			}
		}
	}
	for i, c := range p.PluginConfig {
		var args runtime.Object
		switch given := c.Args.Object.(type) {
		case *schedulerv1.VolumeBindingArgs:
			args = &berthconfig.BerthVolumesArgs{VolumeBindingArgs: *given}
		case *schedulerv1.DefaultPreemptionArgs:
			args = &berthconfig.BerthPreemptionArgs{DefaultPreemptionArgs: *given}
		}
		if c.Name == stock && args != nil {
			args.GetObjectKind().SetGroupVersionKind(schedulerv1.SchemeGroupVersion.WithKind(ours + "Args"))
			p.PluginConfig[i] = schedulerv1.PluginConfig{Name: ours, Args: runtime.RawExtension{Object: args}}
		}
	}
}
