// Package output owns the forms in which commands print: JSON and YAML for programs, and tables, sheets and warnings for
// people. The last three escape the text that they are given. What goes into them is each command's own business.
package output
