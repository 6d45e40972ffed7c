package main

import (
	"go/ast"
	"go/parser"
	"go/token"
	"io/fs"
	"strings"
)

// eachGoFile parses the Go files under a folder, but for tests, in the order of their paths.
func eachGoFile(repository fs.FS, folder string, visit func(path string, file *ast.File) error) error {
	return fs.WalkDir(repository, folder, func(path string, _ fs.DirEntry, err error) error {
		if err != nil {
			return err
		}
		if !strings.HasSuffix(path, ".go") || strings.HasSuffix(path, "_test.go") {
			return nil
		}
		source, err := fs.ReadFile(repository, path)
		if err != nil {
			return err
		}
		file, err := parser.ParseFile(token.NewFileSet(), path, source, parser.ParseComments|parser.SkipObjectResolution)
		if err != nil {
			return err
		}
		return visit(path, file)
	})
}
