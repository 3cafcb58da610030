// Package style_test enforces the rules of style that no linter checks.
package style_test

import (
	"go/ast"
	"go/parser"
	"go/token"
	"io/fs"
	"path/filepath"
	"strings"
	"testing"
)

// hiddenChanges finds the if and switch statements whose header does anything but declare variables.
func hiddenChanges(t *testing.T, name string, source any) (found []token.Position) {
	t.Helper()
	files := token.NewFileSet()
	file, err := parser.ParseFile(files, name, source, parser.ParseComments|parser.SkipObjectResolution)
	if err != nil {
		t.Fatal(err)
	}
	if ast.IsGenerated(file) {
		return nil
	}
	for node := range ast.Preorder(file) {
		var header ast.Stmt
		switch statement := node.(type) {
		case *ast.IfStmt:
			header = statement.Init
		case *ast.SwitchStmt:
			header = statement.Init
		}
		assignment, assigns := header.(*ast.AssignStmt)
		if header != nil && (!assigns || assignment.Tok != token.DEFINE) {
			found = append(found, files.Position(header.Pos()))
		}
	}
	return found
}

func TestNoHeaderOfAnIfOrASwitchChangesState(t *testing.T) {
	const top = "../.."
	checked := 0
	err := filepath.WalkDir(top, func(path string, entry fs.DirEntry, err error) error {
		switch {
		case err != nil:
			return err
		case entry.IsDir() && path != top && (strings.HasPrefix(entry.Name(), ".") || entry.Name() == "node_modules"):
			return filepath.SkipDir
		case strings.HasSuffix(path, ".go"):
			checked++
			for _, position := range hiddenChanges(t, path, nil) {
				t.Errorf("%v: give this statement a line of its own", position)
			}
		}
		return nil
	})
	if err != nil || checked == 0 {
		t.Fatalf("checked %d files: %v", checked, err)
	}
}

func TestTheCheckFindsEachKindOfChange(t *testing.T) {
	for body, want := range map[string]int{"if f(); x {}": 1, "if x = f(); x {}": 1, "switch n++; {}": 1, "if x := f(); x {}": 0} {
		if got := hiddenChanges(t, "sample.go", "package p\nfunc g() { "+body+" }"); len(got) != want {
			t.Errorf("%s: found %d, want %d", body, len(got), want)
		}
	}
}
