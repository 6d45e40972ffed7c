package v1

import (
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	schedulerv1 "k8s.io/kube-scheduler/config/v1"
	"k8s.io/kubernetes/pkg/scheduler/apis/config"
	"k8s.io/kubernetes/pkg/scheduler/apis/config/scheme"
	configv1 "k8s.io/kubernetes/pkg/scheduler/apis/config/v1"
)

func init() {
	// The scheduler decodes with one scheme, and defaults and converts with another. One Go type serves as both the
	// versioned and the internal form.
	for _, s := range []*runtime.Scheme{scheme.Scheme, configv1.GetPluginArgConversionScheme()} {
		types := []runtime.Object{&BerthPlacementArgs{}, &BerthVolumesArgs{}, &BerthPreemptionArgs{}}
		s.AddKnownTypes(schedulerv1.SchemeGroupVersion, types...)
		s.AddKnownTypes(config.SchemeGroupVersion, types...)
		s.AddTypeDefaultingFunc(&BerthPlacementArgs{}, func(obj any) { defaultPlacement(obj.(*BerthPlacementArgs)) })
		s.AddTypeDefaultingFunc(&BerthVolumesArgs{}, func(obj any) {
			configv1.SetDefaults_VolumeBindingArgs(&obj.(*BerthVolumesArgs).VolumeBindingArgs)
		})
		s.AddTypeDefaultingFunc(&BerthPreemptionArgs{}, func(obj any) {
			configv1.SetDefaults_DefaultPreemptionArgs(&obj.(*BerthPreemptionArgs).DefaultPreemptionArgs)
		})
	}
}

func defaultPlacement(args *BerthPlacementArgs) {
	if args.PermitTimeout == nil {
		args.PermitTimeout = &metav1.Duration{Duration: time.Minute}
	}
	if args.SeatTimeout == nil {
		args.SeatTimeout = &metav1.Duration{Duration: 10 * time.Minute}
	}
}
