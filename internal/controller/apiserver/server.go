package apiserver

import (
	"context"
	"errors"
	"net"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/runtime/serializer"
	"k8s.io/apiserver/pkg/endpoints/openapi"
	"k8s.io/apiserver/pkg/registry/rest"
	"k8s.io/apiserver/pkg/server"
	"k8s.io/apiserver/pkg/server/options"
	"k8s.io/apiserver/pkg/util/compatibility"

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
	Listener net.Listener
	// CertFile and KeyFile are read again when they change.
	CertFile string
	KeyFile  string
	// Kubeconfig is for asking the cluster who a caller is and what they may do. Empty means the pod's own account.
	Kubeconfig string
}

// Serve serves until ctx ends.
func Serve(ctx context.Context, model *groups.Model, o Options) error {
	scheme, err := newScheme()
	if err != nil {
		return err
	}
	codecs := serializer.NewCodecFactory(scheme)
	config := newConfig(scheme, codecs)
	if err := o.applyServing(config); err != nil {
		return err
	}
	if err := o.applyDelegation(config); err != nil {
		return err
	}
	generic, err := config.Complete(nil).New("berth-controller", server.NewEmptyDelegate())
	if err != nil {
		return err
	}

	apiGroup := server.NewDefaultAPIGroupInfo(resource.Group, scheme, metav1.ParameterCodec, codecs)
	apiGroup.VersionedResourcesStorageMap[status.GroupVersion.Version] = map[string]rest.Storage{
		resource.Resource: storage{model: model},
	}
	if err := generic.InstallAPIGroup(&apiGroup); err != nil {
		return err
	}
	return generic.PrepareRun().RunWithContext(ctx)
}

func newScheme() (*runtime.Scheme, error) {
	scheme := runtime.NewScheme()
	// There is one version, so it is the internal one too.
	internal := schema.GroupVersion{Group: resource.Group, Version: runtime.APIVersionInternal}
	scheme.AddKnownTypes(internal, &status.ReplicaGroup{}, &status.ReplicaGroupList{})
	// The generic server looks for a request's options in the core group.
	metav1.AddToGroupVersion(scheme, schema.GroupVersion{Version: "v1"})
	if err := status.AddToScheme(scheme); err != nil {
		return nil, err
	}
	if err := scheme.SetVersionPriority(status.GroupVersion); err != nil {
		return nil, err
	}
	return scheme, nil
}

func newConfig(scheme *runtime.Scheme, codecs serializer.CodecFactory) *server.Config {
	config := server.NewConfig(codecs)
	config.EffectiveVersion = compatibility.DefaultBuildEffectiveVersion()
	config.EnableProfiling = false
	config.EnableMetrics = false
	config.MaxRequestsInFlight = maxInFlight
	config.RequestTimeout = requestTimeout
	config.OpenAPIConfig = server.DefaultOpenAPIConfig(definitions, openapi.NewDefinitionNamer(scheme))
	config.OpenAPIV3Config = server.DefaultOpenAPIV3Config(definitions, openapi.NewDefinitionNamer(scheme))
	return config
}

func (o *Options) applyServing(config *server.Config) error {
	serving := options.NewSecureServingOptions().WithLoopback()
	serving.Listener = o.Listener
	serving.ServerCert.CertKey = options.CertKey{CertFile: o.CertFile, KeyFile: o.KeyFile}
	return serving.ApplyTo(&config.SecureServing, &config.LoopbackClientConfig)
}

// applyDelegation leaves it to the cluster to say who a caller is and what they may do. It comes after applyServing, to
// whose configuration it adds the cluster's client CAs.
func (o *Options) applyDelegation(config *server.Config) error {
	authentication := options.NewDelegatingAuthenticationOptions()
	authentication.RemoteKubeConfigFile = o.Kubeconfig
	authenticationErr := authentication.ApplyTo(&config.Authentication, config.SecureServing, config.OpenAPIConfig)

	authorization := options.NewDelegatingAuthorizationOptions()
	authorization.RemoteKubeConfigFile = o.Kubeconfig
	authorizationErr := authorization.ApplyTo(&config.Authorization)

	return errors.Join(authenticationErr, authorizationErr)
}
