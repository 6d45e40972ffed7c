package volumes

import (
	"testing"

	schedulerv1 "k8s.io/kube-scheduler/config/v1"
	configv1 "k8s.io/kubernetes/pkg/scheduler/apis/config/v1"

	berthconfig "berth.dev/berth/pkg/apis/config/v1"
)

func TestOnlyAShapeThatIsNotTheDefaultReplacesTheBestFit(t *testing.T) {
	t.Parallel()
	args := &berthconfig.BerthVolumesArgs{}
	configv1.SetDefaults_VolumeBindingArgs(&args.VolumeBindingArgs)
	if hasOwnShape(args) {
		t.Error("the default shape counts as the profile's own")
	}
	args.Shape = []schedulerv1.UtilizationShapePoint{{Utilization: 50, Score: 0}, {Utilization: 80, Score: 10}}
	if !hasOwnShape(args) {
		t.Error("the profile's own shape is ignored")
	}
}
