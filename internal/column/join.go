package column

import "cmp"

// MaxPrecision is the most digits of a Decimal that all common readers take.
const MaxPrecision = 38

// Join returns the narrowest type that can stand for both a and b, which is JSON if no other can.
// Either may be nil, for no type. Integers and decimals join with floats as a Double, which is
// exact only for some of their values; the caller must know those. Of containers that differ,
// the result has a's children.
func Join(a, b *Type) *Type {
	switch {
	case b == nil || a.Equal(b):
		return a
	case a == nil || a.Kind == Null:
		return b
	case b.Kind == Null:
		return a
	}
	t := joinStorage(*a, b)
	t.Required, t.Geo = a.Required || b.Required, nil
	if t.Kind == a.Kind && t.Kind == b.Kind {
		t.Geo = joinGeo(a.Geo, b.Geo)
	}
	return &t
}

func joinStorage(a Type, b *Type) Type {
	switch {
	case a.StoredAlike(b):
		return a
	case a.Kind.IsNumber() && b.Kind.IsNumber():
		return joinNumbers(&a, b)
	case a.Kind.IsText() && b.Kind.IsText():
		return joinTexts(&a, b)
	case a.Kind != b.Kind:
		return Type{Kind: JSON}
	case a.Kind == Map && !a.Key.Equal(b.Key):
		a.Key = Join(a.Key, b.Key)
		if !a.Key.Kind.IsInteger() {
			a.Key = Of(String)
		}
	}
	return a
}

func joinNumbers(a, b *Type) Type {
	switch x, y := min(a.Kind, b.Kind), max(a.Kind, b.Kind); {
	case x.IsFloat() && y.IsFloat(), y.IsInteger() && x.IsUnsigned() == y.IsUnsigned():
		return Type{Kind: y}
	case x.IsFloat() || y.IsFloat():
		return Type{Kind: Double}
	case y < Uint64: // x is signed, and y is not
		return Type{Kind: max(x, y-Uint8+Int16)}
	}
	scale := max(a.Scale, b.Scale)
	precision := max(wholeDigits(a), wholeDigits(b)) + scale
	if precision > max(MaxPrecision, a.Precision, b.Precision) {
		return Type{Kind: JSON}
	}
	return Type{Kind: Decimal, Precision: precision, Scale: scale}
}

// wholeDigits returns the most digits that an integer or a Decimal has before the point.
func wholeDigits(t *Type) int {
	if t.Kind == Decimal {
		return t.Precision - t.Scale
	}
	return integerDigits(t.Kind)
}

func integerDigits(k Kind) int { return [...]int{3, 5, 10, 19, 3, 5, 10, 20}[k-Int8] }

func joinTexts(a, b *Type) Type {
	switch x, y := min(a.Kind, b.Kind), max(a.Kind, b.Kind); {
	case x >= Binary:
		return Type{Kind: Binary}
	case x == y && (x == Time || x == Timestamp) && a.UTC == b.UTC:
		return Type{Kind: x, Unit: max(a.Unit, b.Unit), UTC: a.UTC}
	case x == Timestamp && y == Int96 && cmp.Or(a.UTC, b.UTC):
		return Type{Kind: Int96}
	}
	return Type{Kind: String}
}
