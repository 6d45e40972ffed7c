package compat

import (
	"strings"
	"testing"

	"k8s.io/apimachinery/pkg/version"
)

func TestServed(t *testing.T) {
	t.Parallel()
	for want, info := range map[string]version.Info{
		"1.34": {Major: "1", Minor: "34+", GitVersion: "v1.34.2-eks-1"},
		"1.35": {Major: "1", Minor: "37", EmulationMajor: "1", EmulationMinor: "35"},
		"1.36": {GitVersion: "v1.36.1+k3s1"},
	} {
		if got, err := Served(&info); err != nil || got.String() != want {
			t.Errorf("%+v: got %v, %v; want %s", info, got, err, want)
		}
	}
	if _, err := Served(&version.Info{GitVersion: "unknown"}); err == nil {
		t.Error("a version without numbers was accepted")
	}
}

func TestCheck(t *testing.T) {
	t.Parallel()
	if _, err := Check(Oldest().SubtractMinor(1)); err == nil || !strings.Contains(err.Error(), Oldest().String()) {
		t.Errorf("an older cluster: %v", err)
	}
	if warning, err := Check(Newest().AddMinor(1)); err != nil || warning == "" {
		t.Errorf("a newer cluster: %q, %v", warning, err)
	}
	for v := Oldest(); !v.GreaterThan(Newest()); v = v.AddMinor(1) {
		if warning, err := Check(v); err != nil || warning != "" {
			t.Errorf("%s: %q, %v", v, warning, err)
		}
	}
}
