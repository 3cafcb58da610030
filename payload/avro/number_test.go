package avro

import (
	"math"
	"math/big"
	"strconv"
	"testing"

	"pgregory.net/rapid"
)

var jsonNumbers = rapid.StringMatching(`-?(0|[1-9][0-9]{0,20})(\.[0-9]{1,20})?([eE][+-]?[0-9]{1,2})?`)

func TestAnAcceptedNumberIsTheOneThatWasWritten(t *testing.T) {
	long, decimal := compile(t, `"long"`), compile(t, decimalOf(30, 8))
	floats := map[int]*Plan{32: compile(t, `"float"`), 64: compile(t, `"double"`)}
	rapid.Check(t, func(t *rapid.T) {
		for _, text := range rapid.SliceOfN(jsonNumbers, 20, 20).Draw(t, "numbers") {
			exact, _ := new(big.Rat).SetString(text)
			scaled := new(big.Rat).Mul(exact, big.NewRat(1e8, 1))
			for p, fits := range map[*Plan]bool{
				long:    exact.IsInt() && exact.Num().IsInt64(),
				decimal: scaled.IsInt() && len(new(big.Int).Abs(scaled.Num()).String()) <= 30,
			} {
				payload, err := p.FromJSON(nil, []byte(text), nil, noLimit)
				if (err == nil) != fits {
					t.Fatalf("%s as %s: %v", text, p.root.label, err)
				}
				if fits {
					wantSameJSON(t, toJSON(t, p, payload), text)
				}
			}
			for bits, p := range floats {
				nearest, overflow := strconv.ParseFloat(text, bits)
				payload, err := p.FromJSON(nil, []byte(text), nil, noLimit)
				if (err == nil) != (overflow == nil) || err == nil && string(payload) != string(appendFloat(nil, p.root, nearest)) {
					t.Fatalf("%s as %s: got %x, want %v", text, p.root.label, payload, nearest)
				}
			}
		}
	})
}

func TestAFloatIsWrittenInItsShortestFormAndAcceptedInAnyEquivalentOne(t *testing.T) {
	double := compile(t, `"double"`)
	rapid.Check(t, func(t *rapid.T) {
		source := rapidSource{t}
		for range 50 {
			f := math.Float64frombits(source.Uint64())
			if source.IntN(3) > 0 {
				f = float64(int64(source.Uint64())>>source.IntN(64)) / math.Pow10(source.IntN(12))
			}
			if math.IsNaN(f) || math.IsInf(f, 0) {
				continue
			}
			payload := appendFloat(nil, double.root, f)
			wantSameJSON(t, toJSON(t, double, payload), strconv.FormatFloat(f, 'e', -1, 64))
			for _, digits := range []int{-1, 17, 25, 800} {
				if text := strconv.FormatFloat(f, 'g', digits, 64); string(fromJSON(t, double, text)) != string(payload) {
					t.Fatalf("%s is misread", text)
				}
			}
		}
	})
}
