package compat

import (
	"fmt"

	"k8s.io/apimachinery/pkg/util/version"
	apimachineryversion "k8s.io/apimachinery/pkg/version"
	baseversion "k8s.io/component-base/version"
)

// releasesBack is how far upstream's components can emulate.
const releasesBack = 3

// Newest returns the Kubernetes release that is compiled in.
func Newest() *version.Version {
	return version.MustParseMajorMinor(baseversion.DefaultKubeBinaryVersion)
}

// Oldest returns the oldest release that Berth serves.
func Oldest() *version.Version { return Newest().SubtractMinor(releasesBack) }

// Served returns the release whose APIs a server offers. That is older than its binary if it emulates one.
func Served(info *apimachineryversion.Info) (*version.Version, error) {
	// The first of these that is filled in decides. Hosted servers write their minor version as "34+", and the parser
	// takes the plus for a suffix.
	candidates := []string{
		info.EmulationMajor + "." + info.EmulationMinor,
		info.Major + "." + info.Minor,
		info.GitVersion,
	}
	for _, text := range candidates {
		if served, err := version.ParseMajorMinor(text); err == nil {
			return served, nil
		}
	}
	return nil, fmt.Errorf("the API server's version %q is not one that Berth can read", info.GitVersion)
}

// Check returns an error for a release that is too old, and a warning for one that is newer than Berth.
func Check(served *version.Version) (warning string, err error) {
	switch {
	case served.LessThan(Oldest()):
		return "", fmt.Errorf("the cluster runs Kubernetes %s, and this Berth serves %s to %s; upgrade the cluster",
			served, Oldest(), Newest())
	case served.GreaterThan(Newest()):
		return fmt.Sprintf("the cluster runs Kubernetes %s, and this Berth is built from %s; it keeps scheduling, but "+
			"ignores newer scheduling features until it is upgraded", served, Newest()), nil
	}
	return "", nil
}
