package app

import (
	"strings"
	"testing"

	"github.com/spf13/pflag"
)

func TestFlagsThatCannotWorkTogetherAreRefused(t *testing.T) {
	for name, tc := range map[string]struct{ args, want string }{
		"none":                         {args: "", want: ""},
		"a server with a certificate":  {args: "--api-bind-address=:9444 --cert-dir=tls --issue-certificates", want: ""},
		"a server without one":         {args: "--webhook-bind-address=:9443", want: "set --cert-dir"},
		"a certificate without server": {args: "--issue-certificates", want: "has no use"},
		"a lifetime that is too short": {args: "--certificate-lifetime=9s", want: "--certificate-lifetime is 9s"},
		"a lifetime near the CA's":     {args: "--certificate-lifetime=80000h", want: "--certificate-lifetime is 80000h"},
	} {
		t.Run(name, func(t *testing.T) {
			o := &options{}
			flags := pflag.NewFlagSet(program, pflag.ContinueOnError)
			o.addFlags(flags)
			if err := flags.Parse(strings.Fields(tc.args)); err != nil {
				t.Fatal(err)
			}
			var got string
			if err := o.validate(); err != nil {
				got = err.Error()
			}
			if !strings.Contains(got, tc.want) || (got == "") != (tc.want == "") {
				t.Errorf("the error is %q, want %q", got, tc.want)
			}
		})
	}
}
