// Package mirror copies between structs that declare the same fields, as a public type and its internal
// twin do. A field that is added to both then needs no line of code to join them.
package mirror

import "reflect"

// Of returns a To in which each field has the value of the field of from that has its name, if there is
// one. Structs within are copied in the same way, also in slices and behind pointers. It panics if two
// fields of one name hold different kinds of value.
func Of[To, From any](from From) To {
	var to To
	assign(reflect.ValueOf(&to).Elem(), reflect.ValueOf(from))
	return to
}

func assign(to, from reflect.Value) {
	switch {
	case from.Kind() != to.Kind():
		panic("mirror: a " + from.Type().String() + " is no " + to.Type().String())
	case from.CanConvert(to.Type()):
		to.Set(from.Convert(to.Type()))
	case to.Kind() != reflect.Struct && from.IsZero():
	case to.Kind() == reflect.Pointer:
		to.Set(reflect.New(to.Type().Elem()))
		assign(to.Elem(), from.Elem())
	case to.Kind() == reflect.Slice:
		to.Set(reflect.MakeSlice(to.Type(), from.Len(), from.Len()))
		for i := range from.Len() {
			assign(to.Index(i), from.Index(i))
		}
	default:
		for field, value := range to.Fields() {
			twin := from.FieldByName(field.Name)
			if twin.IsValid() && field.IsExported() {
				assign(value, twin)
			}
		}
	}
}
