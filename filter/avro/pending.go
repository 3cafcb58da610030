package avro

import "errors"

const secondsPerDay = 86400

var writtenAs [kindUnion + 1][]tokenKind

// A Rule hides what its path selects, with Hasher or, if that is nil, with the constant Replace.
type Rule struct {
	Path    Path
	Replace string
	Hasher  *Hasher
}

type (
	Redaction     struct{}
	JSONRedaction struct{}
)

func (p *Plan) FromJSON(dst, text []byte, strict bool, limit int) (out []byte, dropped int, err error) {
	return dst, 0, errors.ErrUnsupported
}
func (p *Plan) ToJSON(dst, payload []byte, limit int) ([]byte, error) {
	return dst, errors.ErrUnsupported
}
func (p *Plan) Redaction(rules []Rule, reference *Plan) (*Redaction, error) {
	return nil, errors.ErrUnsupported
}
func (r *Redaction) Avro(dst, payload []byte, limit int) ([]byte, error) {
	return dst, errors.ErrUnsupported
}
func (r *Redaction) JSON(dst, payload []byte, limit int) ([]byte, error) {
	return dst, errors.ErrUnsupported
}
func NewJSONRedaction(rules []Rule) (*JSONRedaction, error) { return nil, errors.ErrUnsupported }
func (r *JSONRedaction) Apply(dst, text []byte, limit int) ([]byte, error) {
	return dst, errors.ErrUnsupported
}
