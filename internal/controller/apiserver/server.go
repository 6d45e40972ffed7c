// Package apiserver serves replicagroups.status.berth.dev behind the cluster's aggregator.
package apiserver

import (
	"context"
	"errors"
	"net"
	"strings"
	"time"

	generatedopenapi "k8s.io/apiextensions-apiserver/pkg/generated/openapi"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/runtime/serializer"
	"k8s.io/apiserver/pkg/endpoints/openapi"
	"k8s.io/apiserver/pkg/registry/rest"
	"k8s.io/apiserver/pkg/server"
	"k8s.io/apiserver/pkg/server/options"
	"k8s.io/apiserver/pkg/util/compatibility"
	"k8s.io/kube-openapi/pkg/common"
	"k8s.io/kube-openapi/pkg/validation/spec"

	"berth.dev/berth/internal/controller/groups"
	status "berth.dev/berth/pkg/apis/status/v1alpha1"
)

const (
	// maxInFlight bounds the requests that are computed at once. Further ones are told to retry.
	maxInFlight = 32
	// requestTimeout also bounds how long a replica that is stopping waits for its connections.
	requestTimeout = 20 * time.Second
)

// Options say how to serve.
type Options struct {
	Listener          net.Listener
	CertFile, KeyFile string
	// Kubeconfig is for asking the cluster who a caller is and what they may do. Empty means the pod's own account.
	Kubeconfig string
}

// Serve serves until ctx ends.
func Serve(ctx context.Context, model *groups.Model, o Options) error {
	scheme := runtime.NewScheme()
	// There is one version, so it is the internal one too.
	scheme.AddKnownTypes(schema.GroupVersion{Group: resource.Group, Version: runtime.APIVersionInternal},
		&status.ReplicaGroup{}, &status.ReplicaGroupList{})
	metav1.AddToGroupVersion(scheme, schema.GroupVersion{Version: "v1"})
	if err := errors.Join(status.AddToScheme(scheme), scheme.SetVersionPriority(status.GroupVersion)); err != nil {
		return err
	}
	codecs := serializer.NewCodecFactory(scheme)

	config := server.NewConfig(codecs)
	config.EffectiveVersion = compatibility.DefaultBuildEffectiveVersion()
	config.EnableProfiling, config.EnableMetrics = false, false
	config.MaxRequestsInFlight, config.RequestTimeout = maxInFlight, requestTimeout
	config.OpenAPIConfig = server.DefaultOpenAPIConfig(definitions, openapi.NewDefinitionNamer(scheme))
	config.OpenAPIV3Config = server.DefaultOpenAPIV3Config(definitions, openapi.NewDefinitionNamer(scheme))
	if err := o.applyTo(config); err != nil {
		return err
	}
	s, err := config.Complete(nil).New("berth-controller", server.NewEmptyDelegate())
	if err != nil {
		return err
	}
	info := server.NewDefaultAPIGroupInfo(resource.Group, scheme, metav1.ParameterCodec, codecs)
	info.VersionedResourcesStorageMap[status.GroupVersion.Version] = map[string]rest.Storage{resource.Resource: storage{model}}
	if err := s.InstallAPIGroup(&info); err != nil {
		return err
	}
	return s.PrepareRun().RunWithContext(ctx)
}

// applyTo leaves it to the cluster to say who a caller is and what they may do.
func (o *Options) applyTo(config *server.Config) error {
	serving := options.NewSecureServingOptions().WithLoopback()
	serving.Listener, serving.ServerCert.CertKey = o.Listener, options.CertKey{CertFile: o.CertFile, KeyFile: o.KeyFile}
	authentication, authorization := options.NewDelegatingAuthenticationOptions(), options.NewDelegatingAuthorizationOptions()
	authentication.RemoteKubeConfigFile, authorization.RemoteKubeConfigFile = o.Kubeconfig, o.Kubeconfig
	if err := serving.ApplyTo(&config.SecureServing, &config.LoopbackClientConfig); err != nil {
		return err
	}
	return errors.Join(authentication.ApplyTo(&config.Authentication, config.SecureServing, config.OpenAPIConfig),
		authorization.ApplyTo(&config.Authorization))
}

// definitions takes those of the API machinery's types from the server for custom resources, to spare thousands of generated
// lines. The generator then refers to them by their Go names, which are not the names that they are published under.
func definitions(ref common.ReferenceCallback) map[string]common.OpenAPIDefinition {
	published := strings.NewReplacer("k8s.io/apimachinery/pkg/apis/meta/v1.", "io.k8s.apimachinery.pkg.apis.meta.v1.").Replace
	all := generatedopenapi.GetOpenAPIDefinitions(ref)
	for name, definition := range GetOpenAPIDefinitions(func(name string) spec.Ref { return ref(published(name)) }) {
		for i, dependency := range definition.Dependencies {
			definition.Dependencies[i] = published(dependency)
		}
		all[name] = definition
	}
	return all
}
