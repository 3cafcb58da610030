// Package avsc reads an Avro schema from a folder of .avsc files, laid out as Ruby's AvroTurf expects them.
package avsc

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/headgate/headgate/payload/avro"
)

var (
	// legalName keeps a name from becoming a path outside the folder.
	legalName  = regexp.MustCompile(`^[^./\\\pC]+(\.[^./\\\pC]+)*$`)
	primitives = []string{"null", "boolean", "int", "long", "float", "double", "bytes", "string"}
	namedKinds = []string{"record", "error", "enum", "fixed"}
)

// FullName joins a name to its namespace, unless it has one of its own.
func FullName(namespace, name string) string {
	if namespace == "" || strings.Contains(name, ".") {
		return name
	}
	return namespace + "." + name
}

// Load returns the type a.b.C, from a/b/C.avsc under folder, as one compact definition. A type that it refers to but does not
// define is read from its own file by the same rule, and inlined where it is first used. The first file may also have a type
// without a name, such as an array or a union.
func Load(folder, fullName string, read func(path string) (string, error)) (string, error) {
	l := &loader{folder: folder, read: read, defined: map[string]bool{}}
	if err := l.include(fullName); err != nil {
		return "", err
	}
	return l.out.String(), nil
}

type loader struct {
	folder  string
	read    func(path string) (string, error)
	defined map[string]bool
	size    int
	out     strings.Builder
}

func (l *loader) include(fullName string) error {
	if !legalName.MatchString(fullName) {
		return fmt.Errorf("%.200q is not an Avro name, which has single dots between its parts, and no slashes", fullName)
	}
	path := filepath.Join(l.folder, strings.ReplaceAll(fullName, ".", "/")+".avsc")
	text, err := l.read(path)
	if errors.Is(err, fs.ErrNotExist) {
		return fmt.Errorf("there is no file %q for the type %s", path, fullName)
	} else if err != nil {
		return err
	}
	text, root, err := parse(text)
	if err != nil {
		return fmt.Errorf("%s: %w", path, err)
	}
	l.size += len(text)
	if l.size > avro.MaxSchemaSize {
		return fmt.Errorf("with %s, the schema has more than %d bytes, the limit", path, avro.MaxSchemaSize)
	}
	switch defines := root.definedName(""); {
	case defines == "" && len(l.defined) > 0:
		return fmt.Errorf("%s holds no record, enum or fixed, so another file cannot use it by name; write its type in that file", path)
	case defines != "" && defines != fullName:
		return fmt.Errorf("%s must define %s, but the full name of its type is %.200q; check its name and namespace", path, fullName, defines)
	}
	l.defined[fullName] = true // so that a file which only names itself is read once
	f := &file{loader: l, text: text}
	err = f.visit(root, "")
	l.out.WriteString(text[f.copied:])
	return err
}

// file is one file that is being copied into the definition.
type file struct {
	*loader
	text   string
	copied int
}

// visit finds the named types that a type refers to, and inlines them. It leaves invalid types for the compiler to reject.
func (f *file) visit(t *value, namespace string) error {
	if t == nil {
		return nil
	}
	inner := t.items // a union's branches
	switch kind := cmp.Or(t.text, t.field("type").textOrEmpty()); {
	case kind == "":
		inner = append(inner, t.field("type"))
	case slices.Contains(primitives, kind):
	case kind == "array" && t.field("items") != nil:
		inner = append(inner, t.field("items"))
	case kind == "map" && t.field("values") != nil:
		inner = append(inner, t.field("values"))
	case t.definedName(namespace) != "":
		name := t.definedName(namespace)
		f.defined[name] = true
		namespace = name[:max(0, strings.LastIndexByte(name, '.'))]
		if fields := t.field("fields"); fields != nil {
			for _, field := range fields.items {
				inner = append(inner, field.field("type"))
			}
		}
	case !f.defined[FullName(namespace, kind)] && !f.defined[kind] && kind != "array" && kind != "map" && !slices.Contains(namedKinds, kind):
		f.out.WriteString(f.text[f.copied:t.start])
		f.copied = t.end
		return f.include(FullName(namespace, kind))
	}
	for _, t := range inner {
		if err := f.visit(t, namespace); err != nil {
			return err
		}
	}
	return nil
}

// definedName is the full name that a type defines within a namespace, or is empty.
func (v *value) definedName(namespace string) string {
	name := v.field("name").textOrEmpty()
	if name == "" || !slices.Contains(namedKinds, v.field("type").textOrEmpty()) {
		return ""
	}
	if own := v.field("namespace"); own != nil && own.isString {
		namespace = own.text
	}
	return FullName(namespace, name)
}
