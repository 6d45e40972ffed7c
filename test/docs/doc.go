// Package docs owns the tests of the Markdown files: that their links resolve, that each alert has an answer, and that an
// end-to-end test runs each command of a runbook. It does not check that the generated pages are current, which `make verify` does.
package docs
