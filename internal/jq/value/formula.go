package value

// A Step is an operation with a constant number on its right, such as * 9. It does not divide by zero.
type Step struct {
	Operator byte // +, -, * or /
	Operand  Value
}

// Formula returns a function that applies steps, in order, to the result of get. While no digit of
// an integer is at stake, the number stays in a register from one to the next (BenchmarkPrograms).
//
//go:noinline
func (a *Arena) Formula(get func(Value) (Value, error), steps []Step) func(Value) (Value, error) {
	operands := make([]float64, len(steps))
	for i, step := range steps {
		operands[i] = step.Operand.Float()
	}
	return func(in Value) (Value, error) {
		v, err := get(in)
		if err != nil {
			return v, err
		}
		if v.rank() != tagNumber {
			return a.stepThrough(v, steps)
		}
		v = v.parsed().ComputedFrom(v)
		if v.t&integer != 0 && steps[0].Operator == '+' {
			return a.stepThrough(v, steps) // the sum of integers is one
		}
		x := v.float()
		for i, y := range operands {
			var f float64
			switch steps[i].Operator {
			case '+':
				f = x + y
			case '-':
				f = x - y
			case '*':
				f = float64(x * y) // rounded here, and not fused with the next step
			default:
				f = x / y
			}
			if !(f*f+x*x < maxExact*maxExact/4) { // stricter than keepsDigits, and quicker
				return a.stepThrough(v, steps)
			}
			x = f
		}
		return Float(x).ComputedFrom(v), nil
	}
}

func (a *Arena) stepThrough(v Value, steps []Step) (_ Value, err error) {
	for i := 0; i < len(steps) && err == nil; i++ {
		y := steps[i].Operand
		switch steps[i].Operator {
		case '+':
			v, err = a.Extend(v, y)
		case '-':
			v, err = a.Subtract(v, y)
		case '*':
			v, err = a.Scale(v, y)
		default:
			v, err = a.Divide(v, y)
		}
	}
	return v, err
}
