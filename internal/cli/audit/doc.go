// Package audit owns kubectl berth audit. It has every database of a snapshot judged, and prints the report as tables, as
// data, or as a page with a map of the fleet. The verdicts, and what a loss would do, are internal/model/verdict's.
package audit
