package v1alpha1

import (
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
)

// GroupVersion is the API group and version of this package's types.
var GroupVersion = schema.GroupVersion{Group: "berth.dev", Version: "v1alpha1"}

// AddToScheme registers this package's types.
func AddToScheme(scheme *runtime.Scheme) error {
	scheme.AddKnownTypes(GroupVersion,
		&PlacementPolicy{}, &PlacementPolicyList{},
		&MemberMove{}, &MemberMoveList{},
		&ServiceScaffold{}, &ServiceScaffoldList{},
		&Certificate{}, &CertificateList{},
		&PostgresCluster{}, &PostgresClusterList{},
	)
	metav1.AddToGroupVersion(scheme, GroupVersion)
	return nil
}
