package apiserver

import (
	"strings"

	generatedopenapi "k8s.io/apiextensions-apiserver/pkg/generated/openapi"
	"k8s.io/kube-openapi/pkg/common"
	"k8s.io/kube-openapi/pkg/validation/spec"
)

// definitions returns the OpenAPI definitions of Berth's types and of all that they refer to. It takes those of the API
// machinery's types from the server for custom resources, to spare thousands of generated lines.
func definitions(ref common.ReferenceCallback) map[string]common.OpenAPIDefinition {
	all := generatedopenapi.GetOpenAPIDefinitions(ref)
	own := GetOpenAPIDefinitions(func(name string) spec.Ref { return ref(publishedName(name)) })
	for name, definition := range own {
		for i, dependency := range definition.Dependencies {
			definition.Dependencies[i] = publishedName(dependency)
		}
		all[name] = definition
	}
	return all
}

// publishedName returns the name that a type is published under. The generator refers to a type that it was not asked to
// generate by its Go name.
func publishedName(name string) string {
	return strings.ReplaceAll(name, "k8s.io/apimachinery/pkg/apis/meta/v1.", "io.k8s.apimachinery.pkg.apis.meta.v1.")
}
