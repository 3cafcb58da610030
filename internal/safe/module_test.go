package safe

import (
	"go/ast"
	"go/parser"
	"go/token"
	"go/types"
	"os/exec"
	"slices"
	"strings"
	"testing"
)

const repository = "github.com/headgate/headgate/"

// unguarded lists the library calls that run a function on another goroutine, without recovering its panic.
var unguarded = []string{
	"sync.WaitGroup", "errgroup.Group", "errgroup.WithContext", "time.AfterFunc", "context.AfterFunc", "runtime.SetFinalizer", "runtime.AddCleanup",
}

func TestTheModuleStartsNoBareGoroutineAndDefersEveryUnlock(t *testing.T) {
	const files = `{{$p := .}}{{range .GoFiles}}{{$p.ImportPath}} {{$p.Dir}}/{{.}}{{"\n"}}{{end}}{{range .CgoFiles}}{{$p.ImportPath}} {{$p.Dir}}/{{.}}{{"\n"}}{{end}}`
	listed, err := exec.Command("go", "list", "-deps", "-f", files, repository+"envoy/module").Output()
	if err != nil {
		t.Fatal(err)
	}
	checked := 0
	for line := range strings.Lines(string(listed)) {
		importPath, file, _ := strings.Cut(strings.TrimSpace(line), " ")
		if strings.HasPrefix(importPath, repository) && importPath != repository+"internal/safe" {
			checked++
			for _, violation := range violationsIn(t, file, nil) {
				t.Error(violation)
			}
		}
	}
	if checked == 0 {
		t.Error("the module has no files")
	}
}

func TestTheCheckFindsEachViolation(t *testing.T) {
	for body, want := range map[string]int{
		"go f()": 1, "var g sync.WaitGroup": 1, "time.AfterFunc(0, f)": 1, "m.Lock(); f(); m.Unlock()": 1, "m.RLock(); f(); m.RUnlock()": 1,
		"m.Lock(); defer m.Unlock(); safe.Go(f)": 0,
	} {
		if got := violationsIn(t, "example.go", "package p; func f() {"+body+"}"); len(got) != want {
			t.Errorf("%s: %q", body, got)
		}
	}
}

// violationsIn reads the file if source is nil.
func violationsIn(t *testing.T, name string, source any) (violations []string) {
	t.Helper()
	positions := token.NewFileSet()
	file, err := parser.ParseFile(positions, name, source, parser.SkipObjectResolution)
	if err != nil {
		t.Fatal(err)
	}
	for node := range ast.Preorder(file) {
		if violation := violationOf(node); violation != "" {
			violations = append(violations, positions.Position(node.Pos()).String()+": "+violation)
		}
	}
	return violations
}

func violationOf(node ast.Node) string {
	switch node := node.(type) {
	case *ast.GoStmt:
		return "a panic in this goroutine would end Envoy; start it with package safe"
	case *ast.SelectorExpr:
		if name := types.ExprString(node); slices.Contains(unguarded, name) {
			return "a panic under " + name + " would end Envoy; use package safe"
		}
	case *ast.ExprStmt:
		if call := types.ExprString(node.X); strings.HasSuffix(call, ".Unlock()") || strings.HasSuffix(call, ".RUnlock()") {
			return "a panic would leave this mutex locked; defer the unlock"
		}
	}
	return ""
}
