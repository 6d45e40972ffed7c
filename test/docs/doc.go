// Package docs owns the tests of the Markdown files: that their links resolve, and that each alert has an answer. It does
// not check that the generated pages are current, which `make verify` does.
package docs
