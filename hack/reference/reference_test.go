package main

import (
	"io/fs"
	"os"
	"strings"
	"testing"
	"testing/fstest"
)

func files(contents map[string]string) fs.FS {
	repository := fstest.MapFS{}
	for name, text := range contents {
		repository[name] = &fstest.MapFile{Data: []byte(text)}
	}
	return repository
}

// outcome returns the page, or else the error's text.
func outcome(write func(*page, fs.FS) error, repository fs.FS) string {
	out := &page{}
	if err := write(out, repository); err != nil {
		return err.Error()
	}
	return out.String()
}

func TestPagesDescribeTheRepository(t *testing.T) {
	wantByFile := map[string][]string{
		"api.md": {
			"| `spec.quorum` | `Majority`, `AnyCopy`, `Sharded` | `quorum` says",
			"| `status.members[].state` | string |",
			"| `seatTimeout` | duration | `seatTimeout` is",
		},
		"chart.md":   {"| `controller.webhooks.port` | integer | `9443` |"},
		"cli.md":     {"### kubectl berth audit", "`--lose KEY=VALUE`", "`--placeholder-image string`", "`--kube-api-qps float32` | `300`"},
		"metrics.md": {"| `berth_refusals_total` | counter | `reason` |", "| `berth_groups` | gauge |", "| `BerthHasNoLeader` | critical | 5m |"},
	}
	for _, generator := range generators {
		t.Run(generator.file, func(t *testing.T) {
			text, err := generator.render(os.DirFS("../.."))
			if err != nil {
				t.Fatal(err)
			}
			if !strings.HasPrefix(text, "*This page is generated") {
				t.Error("the first line does not say that the page is generated")
			}
			for _, want := range wantByFile[generator.file] {
				if !strings.Contains(text, want) {
					t.Errorf("the page lacks %q", want)
				}
			}
			for _, unwanted := range []string{"+kubebuilder", "--cache-dir", "--version=raw"} {
				if strings.Contains(text, unwanted) {
					t.Errorf("the page has %q", unwanted)
				}
			}
		})
	}
}

func TestEveryMetricIsListedOrReported(t *testing.T) {
	tests := map[string]struct{ source, want string }{
		"options in the call": {
			source: `var x = m.NewCounterVec(&m.CounterOpts{Name: "berth_x", Help: "One " + "two."}, []string{"a", "b"})`,
			want:   "| `berth_x` | counter | `a`, `b` | One two. |",
		},
		"options in a variable": {
			source: `func f() { options := p.GaugeOpts{Name: "berth_x", Help: "One."}; p.NewGaugeVec(options, []string{"a"}) }`,
			want:   "| `berth_x` | gauge | `a` | One. |",
		},
		"a gauge that a collector reads": {
			source: `var x = gauge("berth_x", "One | two.", "a")`,
			want:   "| `berth_x` | gauge | `a` | One \\| two. |",
		},
		"a name without a definition": {
			source: `const name = "berth_x"`,
			want:   "cannot read the definition of berth_x",
		},
		"a definition without help": {
			source: `var x = p.NewGauge(p.GaugeOpts{Name: "berth_x"})`,
			want:   "cannot read the definition of berth_x",
		},
	}
	for name, test := range tests {
		t.Run(name, func(t *testing.T) {
			got := outcome(writeMetrics, files(map[string]string{"internal/scheduler/x.go": "package x\n" + test.source}))
			if !strings.Contains(got, test.want) {
				t.Errorf("got:\n%s\nwant it to have: %s", got, test.want)
			}
		})
	}
}

func TestEveryChartValueIsListedOrReported(t *testing.T) {
	const schema = `{
		"properties": {"server": {"$ref": "#/definitions/server"}, "labels": {"type": "object"}},
		"definitions": {"server": {"properties": {"mode": {"enum": ["On", "Off"]}}}}
	}`
	tests := map[string]struct{ values, want string }{
		"a value in a section": {
			values: "server:\n  # One\n  # two.\n  mode: On\n",
			want:   "| `server.mode` | `On`, `Off` | `On` | One two. |",
		},
		"a mapping with the user's keys": {
			values: "# One.\nlabels:\n  a: b\n",
			want:   "| `labels` | object | `{a: b}` | One. |",
		},
		"a value without a comment": {
			values: "server:\n  mode: On\n",
			want:   "the value server.mode has no comment",
		},
	}
	for name, test := range tests {
		t.Run(name, func(t *testing.T) {
			got := outcome(writeChart, files(map[string]string{
				"manifests/chart/values.yaml":        test.values,
				"manifests/chart/values.schema.json": schema,
			}))
			if !strings.Contains(got, test.want) {
				t.Errorf("got:\n%s\nwant it to have: %s", got, test.want)
			}
		})
	}
}
