package output

import (
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// APIVersion is the version of every report's JSON and YAML form. Within one version, fields are only added.
const APIVersion = "cli.berth.dev/v1alpha1"

// TypeMeta returns the apiVersion and kind with which a report begins.
func TypeMeta(kind string) metav1.TypeMeta {
	return metav1.TypeMeta{APIVersion: APIVersion, Kind: kind}
}
