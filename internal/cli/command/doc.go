// Package command owns the shape of a command: the steps that it goes through, the environment that it is given, and the
// flags that commands have in common. It knows no command. Package cli says how to add one.
package command
