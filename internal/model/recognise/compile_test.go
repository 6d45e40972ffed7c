package recognise_test

import (
	"strings"
	"testing"

	"k8s.io/apimachinery/pkg/util/validation/field"
	"sigs.k8s.io/yaml"

	"berth.dev/berth/internal/model/recognise"
	berthconfig "berth.dev/berth/pkg/apis/config/v1"
)

func declarations(t *testing.T, text string) []berthconfig.Recogniser {
	t.Helper()
	var declared []berthconfig.Recogniser
	if err := yaml.UnmarshalStrict([]byte(text), &declared); err != nil {
		t.Fatal(err)
	}
	return declared
}

// compile returns the built-in recognisers after a user's, which are given in YAML.
func compile(t *testing.T, custom string) recognise.Set {
	t.Helper()
	set, err := recognise.New(field.NewPath("recognisers"), declarations(t, custom))
	if err != nil {
		t.Fatal(err)
	}
	return set
}

const acme = `[{name: acme, selector: app=acme, groupLabels: [db], groups: [{name: nodes, quorum: Majority}]}]`

func TestInvalidDeclarationsNameTheField(t *testing.T) {
	size := func(resource, members string) string {
		return "size: {resource: '" + resource + "', members: '" + members + "'}"
	}
	plan := func(variables, workloads string) string {
		return "plan: {resources: [{resource: dbs.v1.example.com, kind: DB}], variables: [" + variables + "], workloads: '" + workloads + "'}"
	}
	for _, c := range []struct{ change, want string }{
		{"name: ''", "name: Invalid"},
		{"name: StatefulSet", "name: Invalid"},
		{"disabled: true", "name: Invalid value: \"acme\": no built-in"},
		{"selector: ''", "selector: Required"},
		{"selector: 'a in b'", "selector: Invalid"},
		{"groupLabels: []", "groupLabels: Required"},
		{"groupLabels: [db, 'a b']", "groupLabels[1]: Invalid"},
		{"memberLabels: ['']", "memberLabels[0]: Invalid"},
		{"bootstrapLabels: ['a b']", "bootstrapLabels[0]: Invalid"},
		{"claims: {selector: db, namePattern: (.+), unfilledAnnotations: {a b: c}}", "claims.unfilledAnnotations[0]: Invalid"},
		{"levels: [kubernetes.io/hostname, rack]", "levels[0]: Invalid"},
		{"nameSuffixes: [-a, '']", "nameSuffixes[1]: Invalid"},
		{"nameSuffixes: ['-a b']", "nameSuffixes[0]: Invalid"},
		{"podNamePattern: .+-init", "podNamePattern: Invalid"},
		{"{podNamePattern: (.+)-init, memberLabels: [member]}", "podNamePattern: Forbidden"},
		{"shardPerMemberOf: leaders", "shardPerMemberOf: Invalid"},
		{"{shardPerMemberOf: nodes, shardOf: ordinal}", "shardPerMemberOf: Forbidden"},
		{"groups: [{name: a, votes: {takenFrom: role=a}}]", "groups[0].votes: Required"},
		{"groups: [{name: a, votes: {most: -1, takenFrom: role=a}}]", "groups[0].votes.most: Invalid"},
		{"groups: [{name: a, votes: {odd: true}}]", "groups[0].votes.takenFrom: Required"},
		{"claims: {selector: db, memberLabel: a b}", "claims.memberLabel: Invalid"},
		{"groups: []", "groups: Required"},
		{"groups: [" + strings.Repeat("{},", 65) + "]", "groups: Too many"},
		{"groups: [{name: '', quorum: Majority}]", "groups[0].name: Required"},
		{"groups: [{name: a}, {name: a, quorum: Sharded}]", "groups[1].name: Duplicate"},
		{"groups: [{name: a, quorum: majority}]", "groups[0].quorum: Unsupported"},
		{"groups: [{name: a, selectors: ['']}]", "groups[0].selectors[0]: Required"},
		{"claims: {namePattern: (.+)}", "claims.selector: Required"},
		{"claims: {selector: db}", "claims.namePattern: Required"},
		{"claims: {selector: db, namePattern: (}", "claims.namePattern: Invalid"},
		{"claims: {selector: db, namePattern: data-.+}", "claims.namePattern: Invalid"},
		{"claims: {selector: db, namePattern: (.+), poolLabel: a b}", "claims.poolLabel: Invalid"},
		{"size: {resource: dbs.v1.example.com, needed: '2'}", "size.needed: Invalid"},
		{"size: {resource: dbs.v1.example.com, kind: example.com/DB, members: '[]'}", "size.kind: Invalid"},
		{size("secrets", "[]"), "size.resource: Invalid"},
		{size("secrets.v1.", "[]"), "size.resource: Invalid"},
		{size("clusters.db.example.com", "[]"), "size.resource: Invalid"},
		{size(".v1.example.com", "[]"), "size.resource: Invalid"},
		{size("dbs.v1.example.com", ""), "size.members: Invalid"},
		{size("dbs.v1.example.com", "spec.replicas"), "size.members: Invalid"},
		{size("dbs.v1.example.com", "3"), "size.members: Invalid value: \"3\": must give a list"},
		{"moves: {}", "moves.rebuild: Unsupported"},
		{"moves: {rebuild: Unsupported}", "moves.why: Required"},
		{"moves: {rebuild: DeleteClaims, except: role=a}", "moves.why: Required"},
		{"moves: {rebuild: DeleteClaims, except: a in b, why: w}", "moves.except: Invalid"},
		{"moves: {rebuild: Annotation}", "moves.annotations: Invalid"},
		{"moves: {rebuild: DeleteClaims, annotations: {a: b}}", "moves.annotations: Invalid"},
		{"moves: {rebuild: Annotation, annotations: {a b: c}}", "moves.annotations[0]: Invalid"},
		{"moves: {rebuild: DeleteClaims, caughtUp: '1'}", `moves.caughtUp: Invalid value: "1": must give a bool`},
		{"moves: {rebuild: DeleteClaims, caughtUp: 'true', readyTooSoon: true}", "moves.readyTooSoon: Forbidden"},
		{"moves: {rebuild: DeleteClaims, busy: object.status.phase}", "moves: Forbidden"},
		{"moves: {rebuild: DeleteClaims, switchover: '{}'}", "moves: Forbidden"},
		{"moves: {rebuild: DeleteClaims, busy: 'true'}", `moves.busy: Invalid value: "true": must give a string`},
		{"moves: {rebuild: DeleteClaims, busy: pod.metadata.name}", "moves.busy: Invalid"},
		{"moves: {rebuild: DeleteClaims, switchover: now}", `moves.switchover: Invalid value: "now": must give a map`},
		{"plan: {workloads: '[]'}", "plan.resources: Required"},
		{"plan: {resources: [{resource: secrets.v1., kind: Secret}]}", "plan.resources[0].resource: Invalid"},
		{"plan: {consults: [{resource: dbs.v1.example.com}]}", "plan.consults[0].kind: Invalid"},
		{plan("", ""), "plan.workloads: Invalid"},
		{plan("", "3"), "plan.workloads: Invalid value: \"3\": must give a list"},
		{plan("", "[unknown]"), "plan.workloads: Invalid"},
		{plan("{name: a-b, expression: '1'}", "[]"), "plan.variables[0].name: Invalid"},
		{plan("{name: others, expression: '1'}", "[]"), "plan.variables[0].name: Duplicate"},
		{plan("{name: a, expression: '1'}, {name: a, expression: '2'}", "[]"), "plan.variables[1].name: Duplicate"},
		{plan("{name: a, expression: a}", "[]"), "plan.variables[0].expression: Invalid"},
		{plan("{name: a, expression: b}, {name: b, expression: '1'}", "[]"), "plan.variables[0].expression: Invalid"},
		{plan(strings.Repeat("{},", 33), "[]"), "plan.variables: Too many"},
	} {
		t.Run(c.change, func(t *testing.T) {
			declared := declarations(t, acme)
			if err := yaml.UnmarshalStrict([]byte(c.change), &declared[0]); err != nil {
				t.Fatal(err)
			}
			_, err := recognise.New(field.NewPath("recognisers"), declared)
			if want := "recognisers[0]." + c.want; err == nil || !strings.Contains(err.Error(), want) {
				t.Errorf("got %v, want %s", err, want)
			}
		})
	}
}

func TestANameIsDeclaredOnce(t *testing.T) {
	_, err := recognise.New(field.NewPath("recognisers"), append(declarations(t, acme), declarations(t, acme)...))
	if err == nil || !strings.Contains(err.Error(), "recognisers[1].name: Duplicate") {
		t.Errorf("got %v, want the second name refused", err)
	}
}

func TestUsersDeclarations(t *testing.T) {
	const (
		spilo   = "application=spilo cluster-name=db"
		renamed = `[{name: zalando, selector: app=pg, groupLabels: [db], groups: [{name: all, quorum: AnyCopy}]}]`
	)
	tidb := compile(t, "").Named("tidb-v1").Recogniser
	copied, err := yaml.Marshal([]berthconfig.Recogniser{tidb})
	if err != nil {
		t.Fatal(err)
	}
	for name, c := range map[string]struct{ custom, labels, want string }{
		"a new one":                       {acme, "app=acme db=x", "acme x p: nodes Majority"},
		"leaves the built-in ones":        {acme, spilo, "zalando db p: instances AnyCopy"},
		"comes before the built-in ones":  {acme, spilo + " app=acme db=x", "acme x p: nodes Majority"},
		"does not hide another's members": {acme, spilo + " app=acme", "zalando db p: instances AnyCopy"},
		"an override":                     {renamed, "app=pg db=x", "zalando x p: all AnyCopy"},
		"an override replaces":            {renamed, spilo, stranger},
		"disabled":                        {"[{name: zalando, disabled: true}]", spilo, stranger},
		"an override of TiDB v1 leaves v2 alone": {
			string(copied), tidbV2("pd"), "tidb-v2-pd db/pd pd-x7: pd Majority",
		},
	} {
		t.Run(name, func(t *testing.T) {
			if got := describePod(compile(t, c.custom), c.labels); got != c.want {
				t.Errorf("got %q, want %q", got, c.want)
			}
		})
	}
}
