package storage

import (
	"testing"

	v1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/component-helpers/storage/volume"
)

// provisionedIn returns a volume of the class "fast" that can be used in any of the zones, or anywhere.
func provisionedIn(name string, bytes int64, zones ...string) *v1.PersistentVolume {
	pv := &v1.PersistentVolume{
		ObjectMeta: metav1.ObjectMeta{Name: name, Annotations: map[string]string{volume.AnnDynamicallyProvisioned: "driver"}},
		Spec:       v1.PersistentVolumeSpec{StorageClassName: "fast", Capacity: storageOf(bytes)},
	}
	var terms []v1.NodeSelectorTerm
	for _, zone := range zones {
		terms = append(terms, v1.NodeSelectorTerm{
			MatchExpressions: []v1.NodeSelectorRequirement{{Key: "zone", Operator: v1.NodeSelectorOpIn, Values: []string{zone}}},
		})
	}
	if terms != nil {
		pv.Spec.NodeAffinity = &v1.VolumeNodeAffinity{Required: &v1.NodeSelector{NodeSelectorTerms: terms}}
	}
	return pv
}

func TestStocksCountEachProvisionedVolumeOnceAtItsSite(t *testing.T) {
	stocks := NewStocks()
	premade := provisionedIn("premade", 1000, "a")
	premade.Annotations = nil
	volumes := []*v1.PersistentVolume{
		provisionedIn("grown", 1, "a"), provisionedIn("grown", 2, "a"), provisionedIn("beside", 4, "a"),
		provisionedIn("elsewhere", 8, "b"), provisionedIn("anywhere", 16), provisionedIn("either", 32, "a", "b"), premade,
	}
	for _, pv := range volumes {
		stocks.Set(pv)
	}
	node := map[string]string{"zone": "a"}
	for withSiteless, want := range map[bool]float64{false: 6, true: 54} {
		if got := stocks.Near("fast", node, withSiteless); got != want {
			t.Errorf("with siteless volumes %t: %v bytes, want %v", withSiteless, got, want)
		}
	}
	if got := stocks.Near("slow", node, true); got != 0 {
		t.Errorf("another class has %v bytes", got)
	}

	for _, pv := range volumes {
		stocks.Remove(pv.Name)
	}
	if len(stocks.byVolume)+len(stocks.byKey)+len(stocks.byClass["fast"].byKeys) > 0 {
		t.Errorf("a deleted volume is still counted: %v, %v", stocks.byVolume, stocks.byKey)
	}
}
