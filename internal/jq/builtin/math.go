package builtin

import (
	"math"

	"github.com/weir-streams/weir/internal/jq/builtin/precise"
	"github.com/weir-streams/weir/internal/jq/value"
)

const notNumber = "number required"

func (r registry) addMath() {
	for name, f := range map[string]func(float64) float64{
		"floor": math.Floor, "ceil": math.Ceil, "round": math.Round, "trunc": math.Trunc,
		"rint": math.RoundToEven, "nearbyint": math.RoundToEven,
	} {
		r.add(name+"/0", rounding(f))
	}
	for name, f := range map[string]func(float64) float64{
		"fabs": math.Abs, "sqrt": math.Sqrt, "cbrt": math.Cbrt,
		"exp": precise.Exp, "exp2": precise.Exp2, "exp10": precise.Exp10, "expm1": math.Expm1,
		"log": precise.Log, "log2": precise.Log2, "log10": precise.Log10, "log1p": math.Log1p,
		"logb": math.Logb, "significand": significand,
		"sin": precise.Sin, "cos": precise.Cos, "tan": precise.Tan,
		"asin": precise.Asin, "acos": precise.Acos, "atan": precise.Atan,
		"sinh": math.Sinh, "cosh": math.Cosh, "tanh": math.Tanh,
		"asinh": math.Asinh, "acosh": math.Acosh, "atanh": math.Atanh,
		"gamma": logGamma, "lgamma": logGamma, "tgamma": math.Gamma, "erf": math.Erf, "erfc": math.Erfc,
		"j0": math.J0, "j1": math.J1, "y0": math.Y0, "y1": math.Y1,
	} {
		r.add(name+"/0", unary(f))
	}
	for name, f := range map[string]func(x, y float64) float64{
		"pow": precise.Pow, "atan2": precise.Atan2, "hypot": precise.Hypot,
		"fmod": math.Mod, "drem": math.Remainder, "remainder": math.Remainder,
		"fmin": ignoringNaN(math.Min), "fmax": ignoringNaN(math.Max), "fdim": math.Dim, "copysign": math.Copysign,
		"nextafter": math.Nextafter, "nexttoward": math.Nextafter,
		"ldexp": scale, "scalbln": scale, "scalb": scaleByWhole,
	} {
		r.add(name+"/2", binary(f))
	}
	r.add("jn/2", bessel(math.Jn))
	r.add("yn/2", bessel(math.Yn))
	r.add("fma/3", fusedMultiplyAdd)
	r.add("frexp/0", twoResults(math.Frexp))
	r.add("lgamma_r/0", twoResults(math.Lgamma))
	r.add("modf/0", twoResults(fractionAndWhole))
	r.add("abs/0", abs)
	r.add("infinite/0", constant(math.Inf(1)))
	r.add("nan/0", constant(math.NaN()))
	r.addTest("isnan")
	r.addTest("isinfinite")
	r.add("isfinite/0", classifier(func(f float64) bool { return !math.IsInf(f, 0) })) // jq counts NaN as finite
	r.add("isnormal/0", classifier(isNormal))
}

// rounding is unary for a function whose results are whole, and so are integers to a typed table.
func rounding(f func(float64) float64) Func {
	return func(_ *value.Arena, in value.Value, _ []value.Value) (value.Value, error) {
		if !isNumber(in) {
			return reject(in, notNumber)
		}
		return value.Float(f(in.Float())), nil
	}
}

func unary(f func(float64) float64) Func {
	return func(_ *value.Arena, in value.Value, _ []value.Value) (value.Value, error) {
		if !isNumber(in) {
			return reject(in, notNumber)
		}
		return value.Float(f(in.Float())).ComputedFrom(in), nil
	}
}

func allNumbers(args []value.Value) error {
	for _, arg := range args {
		if !isNumber(arg) {
			return complaint(arg, notNumber)
		}
	}
	return nil
}

func binary(f func(x, y float64) float64) Func {
	return func(_ *value.Arena, _ value.Value, args []value.Value) (value.Value, error) {
		if err := allNumbers(args); err != nil {
			return value.Value{}, err
		}
		return value.Float(f(args[0].Float(), args[1].Float())).ComputedFrom(args[0]).ComputedFrom(args[1]), nil
	}
}

// bessel bounds the order, because the time grows with it and nothing can interrupt it.
func bessel(f func(n int, x float64) float64) Func {
	const maxOrder = 1_000_000
	compute := binary(func(n, x float64) float64 { return f(toInt32(n), x) })
	return func(a *value.Arena, in value.Value, args []value.Value) (value.Value, error) {
		if isNumber(args[0]) && math.Abs(args[0].Float()) > maxOrder {
			return reject(args[0], "is too high an order for a Bessel function")
		}
		return compute(a, in, args)
	}
}

func fusedMultiplyAdd(_ *value.Arena, _ value.Value, args []value.Value) (value.Value, error) {
	if err := allNumbers(args); err != nil {
		return value.Value{}, err
	}
	return value.Float(math.FMA(args[0].Float(), args[1].Float(), args[2].Float())), nil
}

func twoResults[T int | float64](f func(float64) (float64, T)) Func {
	return func(a *value.Arena, in value.Value, _ []value.Value) (value.Value, error) {
		if !isNumber(in) {
			return reject(in, notNumber)
		}
		x, y := f(in.Float())
		return a.Array(append(a.Values(2), value.Float(x), value.Float(float64(y)))), nil
	}
}

func constant(f float64) Func {
	return func(*value.Arena, value.Value, []value.Value) (value.Value, error) { return value.Float(f), nil }
}

func classifier(is func(float64) bool) Func {
	return func(_ *value.Arena, in value.Value, _ []value.Value) (value.Value, error) {
		return value.Bool(isNumber(in) && is(in.Float())), nil
	}
}

// abs leaves alone whatever sorts after zero, strings included, and keeps a literal's digits.
func abs(a *value.Arena, in value.Value, _ []value.Value) (value.Value, error) {
	if a.Compare(in, value.Int(0)) < 0 {
		return a.Negate(in)
	}
	return in, nil
}

func isNormal(f float64) bool { return math.Abs(f) >= 0x1p-1022 && !math.IsInf(f, 0) }

// toInt32 truncates f, to the nearest int32 if it is beyond them. NaN gives 0.
func toInt32(f float64) int {
	if math.IsNaN(f) {
		return 0
	}
	return int(max(min(f, math.MaxInt32), math.MinInt32))
}

func significand(f float64) float64 {
	fraction, _ := math.Frexp(f)
	return 2 * fraction
}

func logGamma(f float64) float64 {
	size, _ := math.Lgamma(f)
	return size
}

func fractionAndWhole(f float64) (fraction, whole float64) {
	if math.IsInf(f, 0) {
		return math.Copysign(0, f), f
	}
	whole, fraction = math.Modf(f)
	return fraction, whole
}

func scale(x, power float64) float64 { return math.Ldexp(x, toInt32(power)) }

func scaleByWhole(x, power float64) float64 {
	if power != math.Trunc(power) {
		return math.NaN()
	}
	return scale(x, power)
}

func ignoringNaN(f func(x, y float64) float64) func(x, y float64) float64 {
	return func(x, y float64) float64 {
		switch {
		case math.IsNaN(x):
			return y
		case math.IsNaN(y):
			return x
		}
		return f(x, y)
	}
}
