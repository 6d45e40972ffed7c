// Package scheme registers the arguments of Berth's plugins with the scheduler, which then decodes them strictly and
// fills in their defaults. Importing it is enough, and each plugin that has arguments does.
package scheme

import (
	"k8s.io/apimachinery/pkg/runtime"
	schedulerv1 "k8s.io/kube-scheduler/config/v1"
	schedulerconfig "k8s.io/kubernetes/pkg/scheduler/apis/config"
	schedulerscheme "k8s.io/kubernetes/pkg/scheduler/apis/config/scheme"
	configv1 "k8s.io/kubernetes/pkg/scheduler/apis/config/v1"

	berthconfig "berth.dev/berth/pkg/apis/config/v1"
)

func init() {
	// The scheduler decodes with one scheme, and defaults and converts with another.
	addTo(schedulerscheme.Scheme)
	addTo(configv1.GetPluginArgConversionScheme())
}

func addTo(scheme *runtime.Scheme) {
	placement := &berthconfig.BerthPlacementArgs{}
	volumes := &berthconfig.BerthVolumesArgs{}
	preemption := &berthconfig.BerthPreemptionArgs{}

	// One Go type serves as both the versioned and the internal form, so there is nothing to convert.
	scheme.AddKnownTypes(schedulerv1.SchemeGroupVersion, placement, volumes, preemption)
	scheme.AddKnownTypes(schedulerconfig.SchemeGroupVersion, placement, volumes, preemption)

	scheme.AddTypeDefaultingFunc(placement, func(obj any) {
		obj.(*berthconfig.BerthPlacementArgs).SetDefaults()
	})
	scheme.AddTypeDefaultingFunc(volumes, func(obj any) {
		configv1.SetDefaults_VolumeBindingArgs(&obj.(*berthconfig.BerthVolumesArgs).VolumeBindingArgs)
	})
	scheme.AddTypeDefaultingFunc(preemption, func(obj any) {
		configv1.SetDefaults_DefaultPreemptionArgs(&obj.(*berthconfig.BerthPreemptionArgs).DefaultPreemptionArgs)
	})
}
