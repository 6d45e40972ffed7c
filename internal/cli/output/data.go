package output

import (
	"encoding/json"
	"io"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/cli-runtime/pkg/printers"
)

// APIVersion is the version of every report's JSON and YAML form. Within one version, fields are only added.
const APIVersion = "cli.berth.dev/v1alpha1"

// TypeMeta returns the apiVersion and kind with which a report begins.
func TypeMeta(kind string) metav1.TypeMeta {
	return metav1.TypeMeta{APIVersion: APIVersion, Kind: kind}
}

// PrintData prints a report as JSON or YAML, in kubectl's style. The report must embed a [TypeMeta].
func PrintData(w io.Writer, format Format, report any) error {
	encoded, err := json.Marshal(report)
	if err != nil {
		return err
	}
	var printer printers.ResourcePrinter = &printers.JSONPrinter{}
	if format == YAML {
		printer = &printers.YAMLPrinter{}
	}
	return printer.PrintObj(&runtime.Unknown{Raw: encoded}, w)
}
