package config

import (
	"cmp"
	"slices"

	"k8s.io/apimachinery/pkg/runtime"
	schedulerv1 "k8s.io/kube-scheduler/config/v1"
	"k8s.io/kubernetes/pkg/scheduler/framework/plugins/names"

	berthconfig "berth.dev/berth/pkg/apis/config/v1"
)

// berthPlugin is one of Berth's plugins, with the stock plugin that it stands in for, if any.
type berthPlugin struct {
	name     string
	replaces string
}

// berthPlugins are in the order in which they must run.
var berthPlugins = []berthPlugin{
	{name: berthconfig.BerthPlacement},
	{name: berthconfig.BerthVolumes, replaces: names.VolumeBinding},
	{name: berthconfig.BerthSeats},
	{name: berthconfig.BerthPreemption, replaces: names.DefaultPreemption},
}

// addPlugins enables each of Berth's plugins that a profile does not disable, by its own name or by the name of the
// plugin that it replaces. Whatever order a profile lists them in, they run in theirs.
func addPlugins(profile *schedulerv1.KubeSchedulerProfile) {
	if profile.Plugins == nil {
		profile.Plugins = &schedulerv1.Plugins{}
	}
	multiPoint := &profile.Plugins.MultiPoint
	for _, plugin := range berthPlugins {
		entry, listed := takeEnabled(multiPoint, plugin.name)
		if !listed && plugin.isDisabledIn(multiPoint) {
			continue
		}
		if plugin.replaces != "" {
			// What the profile says of the stock plugin applies to the one that stands in for it.
			stock, _ := takeEnabled(multiPoint, plugin.replaces)
			entry.Weight = cmp.Or(entry.Weight, stock.Weight)
			disable(multiPoint, plugin.replaces)
			plugin.inheritExtensionPoints(profile.Plugins)
			plugin.inheritArgs(profile.PluginConfig)
		}
		multiPoint.Enabled = append(multiPoint.Enabled, entry)
	}
}

func (p berthPlugin) isDisabledIn(set *schedulerv1.PluginSet) bool {
	return slices.ContainsFunc(set.Disabled, func(disabled schedulerv1.Plugin) bool {
		return disabled.Name == "*" || disabled.Name == p.name || disabled.Name == p.replaces
	})
}

// inheritExtensionPoints renames the stock plugin wherever a profile enables or disables it at a single extension point.
func (p berthPlugin) inheritExtensionPoints(plugins *schedulerv1.Plugins) {
	points := []schedulerv1.PluginSet{
		plugins.PreEnqueue, plugins.PreFilter, plugins.Filter, plugins.PostFilter,
		plugins.PreScore, plugins.Score, plugins.Reserve, plugins.PreBind, plugins.PodGroupPostFilter,
	}
	for _, point := range points {
		rename(point.Enabled, p.replaces, p.name)
		rename(point.Disabled, p.replaces, p.name)
	}
}

// inheritArgs turns the stock plugin's arguments into those of Berth's, which embed them.
func (p berthPlugin) inheritArgs(configs []schedulerv1.PluginConfig) {
	for i, config := range configs {
		if config.Name != p.replaces {
			continue
		}
		var args runtime.Object
		switch stock := config.Args.Object.(type) {
		case *schedulerv1.VolumeBindingArgs:
			args = &berthconfig.BerthVolumesArgs{VolumeBindingArgs: *stock}
		case *schedulerv1.DefaultPreemptionArgs:
			args = &berthconfig.BerthPreemptionArgs{DefaultPreemptionArgs: *stock}
		default:
			continue
		}
		args.GetObjectKind().SetGroupVersionKind(schedulerv1.SchemeGroupVersion.WithKind(p.name + "Args"))
		configs[i] = schedulerv1.PluginConfig{Name: p.name, Args: runtime.RawExtension{Object: args}}
	}
}

// takeEnabled removes a plugin from those that a set enables, and returns its entry. If it is not listed there, the
// entry has only the name.
func takeEnabled(set *schedulerv1.PluginSet, name string) (entry schedulerv1.Plugin, listed bool) {
	i := indexOf(set.Enabled, name)
	if i < 0 {
		return schedulerv1.Plugin{Name: name}, false
	}
	entry = set.Enabled[i]
	set.Enabled = slices.Delete(set.Enabled, i, i+1)
	return entry, true
}

func disable(set *schedulerv1.PluginSet, name string) {
	if indexOf(set.Disabled, name) < 0 {
		set.Disabled = append(set.Disabled, schedulerv1.Plugin{Name: name})
	}
}

func rename(plugins []schedulerv1.Plugin, from, to string) {
	if i := indexOf(plugins, from); i >= 0 {
		plugins[i].Name = to
	}
}

func indexOf(plugins []schedulerv1.Plugin, name string) int {
	return slices.IndexFunc(plugins, func(plugin schedulerv1.Plugin) bool { return plugin.Name == name })
}
