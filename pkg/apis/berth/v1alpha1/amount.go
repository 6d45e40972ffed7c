package v1alpha1

import "k8s.io/apimachinery/pkg/api/resource"

// Amount is a quantity that is not negative. It is a type of its own since the usual schema of a quantity admits text that
// Go cannot read, and one stored object with that would stop the watch of all the others. It also admits what the API server
// would not store as it is: less than a thousandth, and more than 64 bits hold.
// +kubebuilder:validation:XIntOrString
// +kubebuilder:validation:Type=""
// +kubebuilder:validation:MaxLength=24
// +kubebuilder:validation:XValidation:rule="type(self) == int ? self >= 0 : self.matches('^([0-9]{1,15}m|[0-9]{1,18}([.][0-9]{1,3})?(k|Ki|[MGTP]i?)?)$') && quantity(self).isLessThan(quantity('1E'))",message="must be a quantity such as 4, 500m or 100Gi: not negative, no finer than 1m, and below 1000P"
type Amount struct {
	resource.Quantity `json:",inline"`
}
