package state

import (
	"slices"
	"testing"

	"berth.dev/berth/internal/model/group"
)

func TestOnlyTheReadersOwnDatabasesAreNamed(t *testing.T) {
	orders := group.Key{Namespace: "shop", Name: "orders"}
	carts := group.Key{Namespace: "shop", Name: "carts"}
	payroll := group.Key{Namespace: "staff", Name: "payroll"}
	namesake := group.Key{Namespace: "rival", Name: "orders"}
	for name, tc := range map[string]struct {
		keys []group.Key
		want []string
	}{
		"none":             {},
		"its own":          {keys: []group.Key{orders, carts}, want: []string{"shop/carts", "shop/orders"}},
		"several others":   {keys: []group.Key{payroll, namesake}, want: []string{foreignDatabase}},
		"its own and more": {keys: []group.Key{payroll, orders}, want: []string{"shop/orders", foreignDatabase}},
	} {
		t.Run(name, func(t *testing.T) {
			got := describeTo("shop", tc.keys)
			if !slices.Equal(got, tc.want) {
				t.Errorf("got %q, want %q", got, tc.want)
			}
		})
	}
}
