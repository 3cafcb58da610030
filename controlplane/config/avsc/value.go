package avsc

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"strings"
	"unicode/utf8"

	"github.com/headgate/headgate/payload/avro"
)

// value is a JSON value with its offsets in the text. Splicing the text preserves the order of keys and the spelling of numbers,
// which a registry may use to tell schemas apart.
type value struct {
	start, end int
	text       string
	isString   bool
	items      []*value
	fields     map[string]*value
}

func (v *value) field(name string) *value { return v.fields[name] }

func (v *value) textOrEmpty() string {
	if v == nil {
		return ""
	}
	return v.text
}

// parse returns the text without whitespace and comments, and its parsed value.
func parse(written string) (string, *value, error) {
	if !utf8.ValidString(written) {
		return "", nil, errors.New("it is not UTF-8; save it as plain UTF-8 text")
	}
	var raw json.RawMessage
	err := json.Unmarshal(avro.StrictJSON(written), &raw)
	if syntax, ok := errors.AsType[*json.SyntaxError](err); ok {
		return "", nil, fmt.Errorf("line %d is not valid JSON: %w", 1+strings.Count(written[:max(0, syntax.Offset-1)], "\n"), syntax)
	}
	var compact bytes.Buffer
	if err := json.Compact(&compact, raw); err != nil {
		return "", nil, err
	}
	p := parser{json.NewDecoder(bytes.NewReader(compact.Bytes())), compact.String()}
	p.UseNumber()
	root, err := p.value()
	return p.text, root, err
}

type parser struct {
	*json.Decoder
	text string
}

func (p parser) value() (*value, error) {
	v := &value{start: int(p.InputOffset())}
	if p.text[v.start] == ',' || p.text[v.start] == ':' {
		v.start++
	}
	token, err := p.Token()
	if opening, ok := token.(json.Delim); ok {
		err = p.contents(v, opening == '{')
	}
	v.text, v.isString = token.(string)
	v.end = int(p.InputOffset())
	return v, err
}

func (p parser) contents(into *value, object bool) error {
	for p.More() {
		first, err := p.value()
		if err != nil {
			return err
		}
		if !object {
			into.items = append(into.items, first)
			continue
		}
		if into.fields == nil {
			into.fields = map[string]*value{}
		} else if into.fields[first.text] != nil {
			return fmt.Errorf("an object has the key %.200q twice", first.text)
		}
		into.fields[first.text], err = p.value()
		if err != nil {
			return err
		}
	}
	_, err := p.Token()
	return err
}
