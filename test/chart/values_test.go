package chart

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"berth.dev/berth/internal/source/config"
)

func save(t *testing.T, text string) (path string) {
	t.Helper()
	path = filepath.Join(t.TempDir(), "file.yaml")
	if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
	return path
}

// wantRefusal renders the chart with values in flow style, without their braces. An empty refusal wants them accepted.
func wantRefusal(t *testing.T, values, refusal string) {
	t.Helper()
	out, err := template(t, "", "--values", save(t, "{"+values+"}"))
	if (err != nil) != (refusal != "") || !strings.Contains(out, refusal) {
		t.Errorf("helm gave %v, want the refusal %q", err, refusal)
	}
}

// acme returns the values with one recogniser, which has the given fields besides its name and its groups.
func acme(fields string) string {
	return "recognisers: [{name: acme, groups: [{name: all, quorum: Majority}], " + fields + "}]"
}

func TestTheChartRefusesWhatTheSchedulerWouldAndNoMore(t *testing.T) {
	const valid = "selector: acme, groupLabels: [acme]"
	for values, refusal := range map[string]string{
		"defaultPolicy: {survive: None, returnTimeout: 0s}, permitTimeout: 1000ms, seatTimeout: 1s":                   "",
		"defaultPolicy: {survive: topology.kubernetes.io/rack}, permitTimeout: 15m, seatTimeout: 167h60m":             "",
		"defaultPolicy: {survive: zone, levels: [zone, kubernetes.io/hostname]}, passingTaints: ['a.b/*', 'x[0-9]?']": "",
		acme(`selector: " !a , b.c/d==e,f!=, g in (h, i,),j notin(k), l>1", groupLabels: [A_b], memberLabels: null`):  "",

		"defaultPolicy: {survive: zone}":                          `defaultPolicy.survive is "zone"; use one of topology.kubernetes.io/region, `,
		"defaultPolicy: {survive: a, levels: [b]}":                `defaultPolicy.survive is "a"; use one of b or None`,
		"defaultPolicy: {levels: ['a b']}":                        `a key in defaultPolicy.levels is "a b"; use the key of a label`,
		"defaultPolicy: {levels: [kubernetes.io/hostname, rack]}": "kubernetes.io/hostname comes last",
		"defaultPolicy: {returnTimeout: 169h}":                    `defaultPolicy.returnTimeout is "169h"; use a duration from 0s to 168h`,
		"seatTimeout: 400h":                                       `seatTimeout is "400h"; use a duration from 1s to 168h`,
		"seatTimeout: 999ms":                                      `seatTimeout is "999ms"`,
		"permitTimeout: 15m1s":                                    `permitTimeout is "15m1s"; use a duration from 1s to 15m`,
		"passingTaints: [a, 'b[']":                                `passingTaints[1] is "b["; use a taint's key`,

		"recognisers: [{name: acme, disabled: true}]":                             "to disable a built-in recogniser, name one of ",
		"recognisers: [{name: eck, disabled: true}, {name: eck, disabled: true}]": `recognisers[1].name is "eck"; give each`,
		"recognisers: [{name: eck, levels: [a]}]":                                 "recognisers[0].selector is not set",
		strings.Replace(acme(valid), "acme", "Acme", 1):                           `recognisers[0].name is "Acme"`,
		strings.Replace(acme(valid), "all,", "all, selectors: ['a in b'],", 1):    `recognisers[0].groups[0].selectors[0] is "a in b"`,

		acme("selector: 'my app=db', groupLabels: [acme]"):           `recognisers[0].selector is "my app=db"; use a label selector`,
		acme("selector: acme, groupLabels: [a/b/c]"):                 `a key in recognisers[0].groupLabels is "a/b/c"`,
		acme(valid + ", primarySelector: 'role: primary'"):           `recognisers[0].primarySelector is "role: primary"`,
		acme(valid + ", levels: [a, a]"):                             "each once",
		acme(valid + ", shards: {label: '-a'}"):                      `a key in recognisers[0].shards is "-a"`,
		acme(valid + ", claims: {selector: 'a,', memberLabel: m}"):   `recognisers[0].claims.selector is "a,"`,
		acme(valid + ", moves: {rebuild: Unsupported}"):              "recognisers[0].moves.why is not set",
		acme(valid + ", moves: {rebuild: Annotation}"):               "recognisers[0].moves.annotations must be set",
		acme(valid + ", moves: {rebuild: DeleteClaims, busy: x}"):    "recognisers[0].size is not set",
		acme(valid + ", moves: {rebuild: Annotation, except: 'a,'}"): `recognisers[0].moves.except is "a,"`,
		acme(valid + ", size: {resource: databases, members: '[]'}"): `recognisers[0].size.resource is "databases"`,
	} {
		t.Run(values, func(t *testing.T) {
			t.Parallel()
			wantRefusal(t, values, refusal)

			_, err := config.FromFile(save(t, `
apiVersion: kubescheduler.config.k8s.io/v1
kind: KubeSchedulerConfiguration
profiles: [{pluginConfig: [{name: BerthPlacement, args: {`+values+`}}]}]`))
			if (err != nil) != (refusal != "") {
				t.Errorf("Berth's programs give %v, and so disagree with the chart", err)
			}
		})
	}
}

func TestTheChartRefusesTimingsAndPortsThatCannotStart(t *testing.T) {
	const both = "webhooks: {enabled: true}, api: {enabled: true, port: 9443}"
	for values, refusal := range map[string]string{
		"controller: {api: {port: 9443}, webhooks: {enabled: true}, certificates: {lifetime: 10s}}": "",
		"leaderElection: {leaseDuration: 3s, renewDeadline: 2s, retryPeriod: 1s}":                   "",

		"leaderElection: {leaseDuration: 10s}":                             `leaseDuration is "10s"; make it longer than`,
		"leaderElection: {retryPeriod: 9s}":                                `retryPeriod is "9s"; make it`,
		"leaderElection: {retryPeriod: 0s}":                                `retryPeriod is "0s"; make it`,
		"controller: {" + both + "}":                                       "controller.webhooks.port is 9443; use another",
		"controller: {api: {enabled: true, port: 8443}}":                   "the port of the controller's metrics",
		"controller: {api: {enabled: true}, certificates: {lifetime: 5s}}": `lifetime is "5s"; use a duration from 10s to 43800h`,
	} {
		t.Run(values, func(t *testing.T) {
			t.Parallel()
			wantRefusal(t, values, refusal)
		})
	}
}
