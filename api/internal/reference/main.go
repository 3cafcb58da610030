// Command reference generates the settings page of the manual, the JSON Schema for editors and the Kubernetes
// CustomResourceDefinitions. It reads the protos, with their comments, as `buf build` gives them.
package main

import (
	"bytes"
	"encoding/json"
	"io"
	"log"
	"os"
	"path/filepath"

	"go.yaml.in/yaml/v3"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/reflect/protodesc"
	"google.golang.org/protobuf/reflect/protoreflect"
	"google.golang.org/protobuf/reflect/protoregistry"
	"google.golang.org/protobuf/types/descriptorpb"

	"github.com/headgate/headgate/controlplane/config/kinds"
)

const notice = "Written from api/ by `make generate`. Do not edit."

func main() {
	log.SetFlags(0)
	if len(os.Args) != 2 {
		log.Fatal("usage: buf build api -o - | reference FOLDER")
	}
	if err := generate(os.Stdin, os.Args[1]); err != nil {
		log.Fatal(err)
	}
}

func generate(image io.Reader, folder string) error {
	described, err := readProtos(image)
	if err != nil {
		return err
	}
	files := map[string][]byte{"docs/reference/settings.md": []byte(settingsPage(described))}
	files["api/headgate.schema.json"], err = asJSON(fileSchema(described))
	if err != nil {
		return err
	}
	for _, kind := range kinds.All {
		files["deploy/helm/headgate/crds/"+kind.Plural+".yaml"], err = asYAML(definition(described, kind))
		if err != nil {
			return err
		}
	}
	for name, content := range files {
		path := filepath.Join(folder, name)
		if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
			return err
		}
		if err := os.WriteFile(path, content, 0o644); err != nil {
			return err
		}
	}
	return nil
}

// protos are the API's descriptors with their comments, which the generated Go code lacks.
type protos struct{ files *protoregistry.Files }

func readProtos(image io.Reader) (protos, error) {
	raw, err := io.ReadAll(image)
	if err != nil {
		return protos{}, err
	}
	var set descriptorpb.FileDescriptorSet
	if err := proto.Unmarshal(raw, &set); err != nil {
		return protos{}, err
	}
	files, err := protodesc.NewFiles(&set)
	return protos{files}, err
}

func (p protos) message(name protoreflect.Name) protoreflect.MessageDescriptor {
	found, err := p.files.FindDescriptorByName(protoreflect.FullName("headgate.v1").Append(name))
	if err != nil {
		log.Fatalf("message %s: %v", name, err)
	}
	return found.(protoreflect.MessageDescriptor)
}

func asJSON(value object) ([]byte, error) {
	var text bytes.Buffer
	encoder := json.NewEncoder(&text)
	encoder.SetIndent("", "  ")
	encoder.SetEscapeHTML(false)
	err := encoder.Encode(value)
	return text.Bytes(), err
}

func asYAML(value object) ([]byte, error) {
	text := bytes.NewBufferString("# " + notice + "\n")
	encoder := yaml.NewEncoder(text)
	encoder.SetIndent(2)
	err := encoder.Encode(value)
	return text.Bytes(), err
}
