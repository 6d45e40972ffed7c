package config

import (
	"slices"

	schedulerv1 "k8s.io/kube-scheduler/config/v1"
	"k8s.io/kubernetes/pkg/scheduler/framework/plugins/names"

	berthconfig "berth.dev/berth/pkg/apis/config/v1"
)

// addQueueSort puts BerthQueueSort in the place of PrioritySort. The profiles share one queue and must agree on its order,
// so if any of them says how to sort, all are left alone. Call it after addPlugins.
func addQueueSort(profiles []schedulerv1.KubeSchedulerProfile) {
	if slices.ContainsFunc(profiles, choosesItsSort) || !slices.ContainsFunc(profiles, placesMembers) {
		return
	}
	for _, profile := range profiles {
		profile.Plugins.QueueSort = schedulerv1.PluginSet{
			Enabled:  []schedulerv1.Plugin{{Name: berthconfig.BerthQueueSort}},
			Disabled: []schedulerv1.Plugin{{Name: names.PrioritySort}},
		}
	}
}

func placesMembers(profile schedulerv1.KubeSchedulerProfile) bool {
	return indexOf(profile.Plugins.MultiPoint.Enabled, berthconfig.BerthPlacement) >= 0
}

// choosesItsSort needs no list of other plugins that sort: a profile that has one must disable PrioritySort.
func choosesItsSort(profile schedulerv1.KubeSchedulerProfile) bool {
	plugins := profile.Plugins
	if len(plugins.QueueSort.Enabled) > 0 || len(plugins.QueueSort.Disabled) > 0 {
		return true
	}
	listed := slices.Concat(plugins.MultiPoint.Enabled, plugins.MultiPoint.Disabled)
	return slices.ContainsFunc(listed, func(plugin schedulerv1.Plugin) bool {
		return plugin.Name == "*" || plugin.Name == names.PrioritySort || plugin.Name == berthconfig.BerthQueueSort
	})
}
