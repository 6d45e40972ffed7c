// Package filters owns the question whether a pod fits beside other pods, as one profile sees it.
//
// Seats and reservations put pods on nodes that no snapshot shows, and some are checked outside any cycle. So this package
// calls the profile's own instances of upstream's plugins. Their arguments apply, and one that is disabled refuses nothing.
package filters

import (
	"context"
	"errors"
	"slices"
	"sync"

	v1 "k8s.io/api/core/v1"
	utilfeature "k8s.io/apiserver/pkg/util/feature"
	corelisters "k8s.io/client-go/listers/core/v1"
	fwk "k8s.io/kube-scheduler/framework"
	"k8s.io/kubernetes/pkg/features"
	"k8s.io/kubernetes/pkg/scheduler/apis/config"
	"k8s.io/kubernetes/pkg/scheduler/framework"
	"k8s.io/kubernetes/pkg/scheduler/framework/plugins/names"
	"k8s.io/kubernetes/pkg/scheduler/framework/plugins/noderesources"
)

// What pods compete for besides resources. Each is named like one, for messages.
const (
	HostPort   v1.ResourceName = "host port"
	AttachSlot v1.ResourceName = "attach slot"
	// Distance is what a required anti-affinity asks for.
	Distance v1.ResourceName = "distance"
)

// Plugin is a filter that judges a node by the pods on it alone. It reads no snapshot, so any goroutine may call it.
type Plugin interface {
	fwk.PreFilterPlugin
	fwk.FilterPlugin
}

// Scorer is a score that needs no snapshot either.
type Scorer interface {
	fwk.PreScorePlugin
	fwk.ScorePlugin
}

// Set has the filters of one profile. A field is nil if the profile has disabled its plugin. It is safe for concurrent use.
type Set struct {
	Resources, Ports, Attachments Plugin
	// ResourceScore is the score of the plugin that Resources is the filter of.
	ResourceScore Scorer
	// ScoresNeighbours is true if InterPodAffinity scores.
	ScoresNeighbours bool
	// Namespaces stands for InterPodAffinity.
	Namespaces corelisters.NamespaceLister
}

// pluginLister has the methods of the framework that lead to a profile's plugins, and that fwk.Handle does not offer.
type pluginLister interface {
	ListPlugins() *config.Plugins
	EnqueueExtensions() []fwk.EnqueueExtensions
}

var _ pluginLister = framework.Framework(nil)

// Of is for a plugin's factory. A profile's plugins do not all exist by then, so it returns a function to call later.
func Of(handle fwk.Handle) (func() *Set, error) {
	profile, ok := handle.(pluginLister)
	if !ok {
		return nil, errors.New("this scheduler framework cannot list a profile's plugins")
	}
	namespaces := handle.SharedInformerFactory().Core().V1().Namespaces().Lister()
	return sync.OnceValue(func() *Set {
		set := &Set{
			Resources:   enabled(profile, names.NodeResourcesFit),
			Ports:       enabled(profile, names.NodePorts),
			Attachments: enabled(profile, names.NodeVolumeLimits),
		}
		set.ScoresNeighbours = isListed(profile.ListPlugins().Score, names.InterPodAffinity)
		if isListed(profile.ListPlugins().Score, names.NodeResourcesFit) {
			set.ResourceScore, _ = set.Resources.(Scorer) // It stays nil if only the filter is disabled.
		}
		if enabled(profile, names.InterPodAffinity) != nil {
			set.Namespaces = namespaces
		}
		return set
	}), nil
}

func isListed(point config.PluginSet, name string) bool {
	return slices.ContainsFunc(point.Enabled, func(p config.Plugin) bool { return p.Name == name })
}

// enabled returns a profile's instance of a filter, or nil.
func enabled(profile pluginLister, name string) Plugin {
	if !isListed(profile.ListPlugins().Filter, name) {
		return nil
	}
	for _, instance := range profile.EnqueueExtensions() {
		if plugin, ok := instance.(Plugin); ok && plugin.Name() == name {
			return plugin
		}
	}
	return nil
}

// Lacking returns all that a node lacks for a pod, given the pods on it: resources first, then HostPort and AttachSlot.
func (s *Set) Lacking(pod *v1.Pod, info fwk.NodeInfo) []v1.ResourceName {
	lacking := s.LackingResources(pod, info)
	// These two have other refusals too, which no pod on the node is the cause of.
	if run(s.Ports, pod, info).Code() == fwk.Unschedulable {
		lacking = append(lacking, HostPort)
	}
	if run(s.Attachments, pod, info).Code() == fwk.Unschedulable {
		lacking = append(lacking, AttachSlot)
	}
	return lacking
}

// LackingResources is Lacking for resources alone.
func (s *Set) LackingResources(pod *v1.Pod, info fwk.NodeInfo) []v1.ResourceName {
	status := run(s.Resources, pod, info)
	if !status.IsRejected() {
		return nil
	}
	// The plugin gives only words, and the function has the names but ignores no resource.
	var lacking []v1.ResourceName
	for _, lack := range Insufficient(pod, info) {
		if slices.Contains(status.Reasons(), lack.Reason) {
			lacking = append(lacking, lack.ResourceName)
		}
	}
	return lacking
}

// Insufficient returns the resources of which a pod asks for more than a node has left, whether or not a profile minds.
func Insufficient(pod *v1.Pod, info fwk.NodeInfo) []noderesources.InsufficientResource {
	options := noderesources.ResourceRequestsOptions{
		EnablePodLevelResources:           utilfeature.DefaultFeatureGate.Enabled(features.PodLevelResources),
		EnableDRANodeAllocatableResources: utilfeature.DefaultFeatureGate.Enabled(features.DRANodeAllocatableResources),
	}
	return noderesources.Fits(pod, info, nil, options)
}

// run takes a pod through one plugin, which may be nil. The status must not reach an event: an error can name another pod.
func run(plugin Plugin, pod *v1.Pod, info fwk.NodeInfo) *fwk.Status {
	if plugin == nil {
		return nil
	}
	ctx := context.Background() // These plugins wait for nothing.
	state := framework.NewCycleState()
	_, status := plugin.PreFilter(ctx, state, pod, nil)
	if !status.IsSuccess() {
		return nil
	}
	return plugin.Filter(ctx, state, pod, info)
}
