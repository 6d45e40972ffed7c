package version

import (
	"runtime/debug"

	kubeversion "k8s.io/component-base/version"
)

// Version is Berth's version. It is not stamped into component-base's, because the feature gates follow that one.
const Version = "0.1.0"

// Describe returns the line that a program prints for --version.
func Describe(program string) string {
	return program + " " + Version + " (Kubernetes " + kubernetes() + ")"
}

// kubernetes returns the version of the Kubernetes module that the program was built with. A test binary may list no
// modules, and gets component-base's.
func kubernetes() string {
	if info, ok := debug.ReadBuildInfo(); ok {
		for _, module := range info.Deps {
			if module.Path == "k8s.io/kubernetes" {
				return module.Version
			}
		}
	}
	return kubeversion.Get().GitVersion
}
