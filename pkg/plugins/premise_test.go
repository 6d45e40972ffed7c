package plugins_test

import (
	"testing"

	v1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

func TestOnlyAPodWhoseLastingClaimsAreAllBoundHasItsVolumes(t *testing.T) {
	r := start(t, setup{zones: threeZones})
	for name, volumeName := range map[string]string{"bound": "pv", "unbound": "", "db-scratch": ""} {
		claim := &v1.PersistentVolumeClaim{
			ObjectMeta: metav1.ObjectMeta{
				Namespace: namespace, Name: name, OwnerReferences: []metav1.OwnerReference{{UID: "db", Controller: new(true)}},
			},
			Spec: v1.PersistentVolumeClaimSpec{VolumeName: volumeName},
		}
		r.must(created(r.client.CoreV1().PersistentVolumeClaims(namespace).Create(t.Context(), claim, metav1.CreateOptions{})))
		r.eventually("the scheduler sees claim "+name, func() bool { return r.state.Objects.Claim(namespace, name) != nil })
	}
	mount := func(claim string) v1.Volume {
		return v1.Volume{VolumeSource: v1.VolumeSource{PersistentVolumeClaim: &v1.PersistentVolumeClaimVolumeSource{ClaimName: claim}}}
	}
	scratch := v1.Volume{Name: "scratch", VolumeSource: v1.VolumeSource{Ephemeral: &v1.EphemeralVolumeSource{}}}

	for name, tc := range map[string]struct {
		volumes []v1.Volume
		want    bool
	}{
		"no claim":                    {},
		"a bound one":                 {volumes: []v1.Volume{mount("bound")}, want: true},
		"one more that is to be made": {volumes: []v1.Volume{mount("bound"), mount("unbound")}},
		"one more that is not seen":   {volumes: []v1.Volume{mount("bound"), mount("unseen")}},
		"one more that is ephemeral":  {volumes: []v1.Volume{mount("bound"), scratch}, want: true},
	} {
		pod := &v1.Pod{ObjectMeta: metav1.ObjectMeta{Namespace: namespace, Name: "db", UID: "db"}, Spec: v1.PodSpec{Volumes: tc.volumes}}
		if got := r.state.HasVolumes(pod); got != tc.want {
			t.Errorf("with %s: got %t", name, got)
		}
	}
}
