package recognise_test

import (
	"slices"
	"strings"
	"testing"

	"berth.dev/berth/internal/model/recognise"
)

type needCase struct {
	spec                     string
	write, failover, outside int
}

func synchronous(settings string) string {
	return "instances: 5, postgresql: {synchronous: {method: any, " + settings + "}}"
}

func crunchyPatroni(settings string) string {
	return "instances: [{replicas: 3}], patroni: {dynamicConfiguration: {" + settings + "}}"
}

var needs = map[string]map[string]needCase{
	"cloudnative-pg": {
		"asynchronous":          {spec: "instances: 3", write: 1},
		"other settings":        {spec: "instances: 3, postgresql: {parameters: {}}", write: 1},
		"one standby":           {spec: synchronous("number: 1"), write: 2},
		"required":              {spec: synchronous("number: 3, dataDurability: required, failoverQuorum: false"), write: 4},
		"preferred":             {spec: synchronous("number: 2, dataDurability: preferred"), write: 1},
		"minSyncReplicas heals": {spec: "instances: 3, minSyncReplicas: 2, maxSyncReplicas: 2", write: 1},
		"some outside":          {spec: synchronous("number: 3, standbyNamesPre: [far], standbyNamesPost: [wal]"), write: 2, outside: 2},
		"more outside":          {spec: synchronous("number: 1, standbyNamesPost: [far, wal]"), write: 1, outside: 2},
		"an instance by name":   {spec: synchronous("number: 1, standbyNamesPre: [db-2]"), write: 2},
		"a failover quorum":     {spec: synchronous("number: 1, failoverQuorum: true"), write: 2, failover: 4},
		"a failover quorum, preferred": {
			spec: synchronous("number: 2, failoverQuorum: true, dataDurability: preferred"), write: 1, failover: 3,
		},
		"a failover quorum, with one outside": {
			spec: synchronous("number: 2, failoverQuorum: true, standbyNamesPre: [far]"), write: 2, failover: 4, outside: 1,
		},
	},
	"zalando": {
		"asynchronous": {spec: "numberOfInstances: 3", write: 1},
		"synchronous":  {spec: "patroni: {synchronous_mode: true}", write: 1},
		"strict alone": {spec: "patroni: {synchronous_mode: false, synchronous_mode_strict: true}", write: 1},
		"strict":       {spec: "patroni: {synchronous_mode: true, synchronous_mode_strict: true, synchronous_node_count: 2}", write: 2},
	},
	"crunchy": {
		"asynchronous": {spec: "instances: [{}]", write: 1},
		"synchronous":  {spec: crunchyPatroni("synchronous_mode: true"), write: 1},
		"strict":       {spec: crunchyPatroni("synchronous_mode: true, synchronous_mode_strict: true"), write: 2},
		"in words":     {spec: crunchyPatroni("synchronous_mode: quorum, synchronous_mode_strict: 'On'"), write: 2},
		"switched off": {spec: crunchyPatroni("synchronous_mode: 'off', synchronous_mode_strict: true"), write: 1},
		"nonsense":     {spec: crunchyPatroni("synchronous_mode: [1], synchronous_mode_strict: {}"), write: 1},
	},
}

func TestTheMembersNeededComeFromTheOperatorsResource(t *testing.T) {
	for _, r := range compile(t, "") {
		if r.Name == "tidb-v1" {
			continue // It needs nothing, and only says what is outside.
		}
		if r.ReadsNeed() != (len(needs[r.Name]) > 0) {
			t.Errorf("recogniser %s must have cases if and only if it reads what is needed", r.Name)
		}
		for name, c := range needs[r.Name] {
			t.Run(r.Name+"/"+name, func(t *testing.T) {
				declared, err := r.Declare(resource(t, "", c.spec))
				got := slices.DeleteFunc(declared, func(d recognise.Declared) bool { return d.Need.Most() == 0 })
				need := recognise.Need{Write: c.write, Failover: c.failover}
				want := []recognise.Declared{{Database: "db", Groups: 1, Need: need, Outside: c.outside}}
				if err != nil || !slices.Equal(got, want) {
					t.Errorf("got %+v and error %v, want %+v", got, err, want)
				}
			})
		}
	}
}

func TestJoinedTidbClustersHaveMembersOutside(t *testing.T) {
	r := compile(t, "").Named("tidb-v1")
	for _, c := range []struct{ labels, spec, want string }{
		{"", "pd: {}, tikv: {}", ""},
		{"", "pd: {}, tikv: {}, acrossK8s: false, pdAddresses: [], cluster: {name: ''}", ""},
		{"", "pd: {}, tikv: {}, acrossK8s: true", "db/pd db/tikv"},
		{"", "pd: {}, pdAddresses: [far]", "db/pd"},
		{"", "tikv: {}, cluster: {name: first}", "db/tikv first/tikv"},
		{"", "pd: {}, cluster: {name: first, namespace: another}", "db/pd"},
		{"", "tidb: {}, cluster: {name: first}", ""},
		{"app/instance=release", "pd: {}, acrossK8s: true", "release/pd"},
	} {
		declared, err := r.Declare(resource(t, c.labels, c.spec))
		var partial []string
		for _, d := range declared {
			if d.Outside > 0 {
				partial = append(partial, d.Database)
			}
		}
		if got := strings.Join(partial, " "); err != nil || got != c.want {
			t.Errorf("with %s: got %q and error %v, want %q", c.spec, got, err, c.want)
		}
	}
}
