// Package app owns the root of kubectl berth: the list of its commands, and how an error ends the program. Package cli
// says how to add a command.
package app
