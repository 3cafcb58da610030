//go:build !race

// The race detector makes sync.Pool drop what it is given.

package avro

import "testing"

func TestNothingIsAllocatedInTheSteadyState(t *testing.T) {
	p := compile(t, everything)
	payload := fromJSON(t, p, everythingJSON)
	rules := rulesOf(t, everythingRules...)
	r, plain := redaction(t, p, p, rules), jsonRedaction(t, rules)
	text, buffer := []byte(everythingJSON), make([]byte, 0, 1<<12)
	for name, operation := range map[string]func() ([]byte, error){
		"Validate": func() ([]byte, error) { return nil, p.Validate(payload) },
		"FromJSON": func() ([]byte, error) {
			return p.FromJSON(buffer, text, func([]byte) {}, noLimit)
		},
		"ToJSON":         func() ([]byte, error) { return p.ToJSON(buffer, payload, noLimit) },
		"Redaction.Avro": func() ([]byte, error) { return r.Avro(buffer, payload, noLimit) },
		"Redaction.JSON": func() ([]byte, error) { return r.JSON(buffer, payload, noLimit) },
		"JSONRedaction":  func() ([]byte, error) { return plain.Apply(buffer, text, noLimit) },
		"Hasher":         func() ([]byte, error) { return testHasher.Append(buffer, text), nil },
	} {
		allocations := testing.AllocsPerRun(100, func() {
			if _, err := operation(); err != nil {
				t.Fatal(err)
			}
		})
		if allocations > 0 {
			t.Errorf("%s allocates %v times", name, allocations)
		}
	}
}
