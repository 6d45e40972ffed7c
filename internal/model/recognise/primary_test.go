package recognise_test

import (
	"strings"
	"testing"

	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/util/validation/field"

	"berth.dev/berth/internal/model/recognise"
	berthconfig "berth.dev/berth/pkg/apis/config/v1"
)

func TestLabelsThatMarkAPrimary(t *testing.T) {
	set, err := recognise.New(nil, nil)
	if err != nil {
		t.Fatal(err)
	}
	for text, want := range map[string]bool{
		"cnpg.io/instanceRole=primary":                   true,
		"cnpg.io/instanceRole=replica":                   false,
		"spilo-role=master":                              true,
		"spilo-role=primary":                             true,
		"spilo-role=replica":                             false,
		"postgres-operator.crunchydata.com/role=master":  true,
		"postgres-operator.crunchydata.com/role=replica": false,
		"app=db": false,
		// Another recogniser's mark says nothing of a pod that has one of its own.
		"cnpg.io/cluster=db,spilo-role=master": false,
	} {
		objectLabels, err := labels.ConvertSelectorToLabelsMap(text)
		if err != nil {
			t.Fatal(err)
		}
		if got := set.MarksPrimary(objectLabels); got != want {
			t.Errorf("%s: got %t, want %t", text, got, want)
		}
	}
}

func TestAMalformedPrimarySelectorIsNamed(t *testing.T) {
	_, err := recognise.New(field.NewPath("recognisers"), []berthconfig.Recogniser{{Name: "own", PrimarySelector: "role in"}})
	if err == nil || !strings.Contains(err.Error(), "recognisers[0].primarySelector") {
		t.Errorf("got %v, want an error about the field", err)
	}
}
