package job

import (
	"encoding/json"
	"reflect"
	"testing"
)

// sample sets v to a value that is not zero.
func sample(t *testing.T, v reflect.Value) {
	switch v.Kind() {
	case reflect.Bool:
		v.SetBool(true)
	case reflect.Int, reflect.Int64:
		v.SetInt(3)
	case reflect.Uint8:
		v.SetUint('3')
	case reflect.Float64:
		v.SetFloat(3)
	case reflect.String:
		v.SetString("3")
	case reflect.Pointer:
		v.Set(reflect.New(v.Type().Elem()))
		sample(t, v.Elem())
	case reflect.Slice:
		v.Set(reflect.MakeSlice(v.Type(), 1, 1))
		sample(t, v.Index(0))
	case reflect.Map:
		element := reflect.New(v.Type().Elem()).Elem()
		sample(t, element)
		v.Set(reflect.MakeMap(v.Type()))
		v.SetMapIndex(reflect.ValueOf("3"), element)
	case reflect.Array:
		sample(t, v.Index(0))
	case reflect.Struct:
		for _, field := range v.Fields() {
			sample(t, field)
		}
	default:
		t.Fatalf("no sample of a %v", v.Type())
	}
}

// fingerprintOf does without the checks of Compile, which would refuse most samples.
func fingerprintOf(t *testing.T, d Definition) string {
	j := Job{Definition: d}
	err := j.parseArguments(Access{})
	if err == nil {
		err = j.compilePrograms()
	}
	if err != nil {
		t.Fatal(err)
	}
	return j.fingerprint(j.targets())
}

func TestEveryFieldIsFingerprintedOrFree(t *testing.T) {
	base := Definition{Program: ".", Compress: "gzip"}
	for field := range reflect.TypeFor[Definition]().Fields() {
		changed := base
		sample(t, reflect.ValueOf(&changed).Elem().FieldByIndex(field.Index))
		differs := fingerprintOf(t, changed) != fingerprintOf(t, base)
		switch tag := field.Tag.Get("resume"); tag {
		case "fixed", "first":
			if !differs {
				t.Errorf("%s is not in the fingerprint", field.Name)
			}
		case "free", "listed":
			if differs {
				t.Errorf("%s is in the fingerprint, though it is %s", field.Name, tag)
			}
		default:
			t.Errorf("%s needs a resume tag: does it decide what is written?", field.Name)
		}
	}
}

// A field that is written though it is zero would change the id of every cluster job.
func TestZeroFieldsAreLeftOut(t *testing.T) {
	if text, err := json.Marshal(Definition{}); string(text) != `{"program":""}` || err != nil {
		t.Errorf("got %s, %v", text, err)
	}
}

// Journals hold this sum, so it may never change.
func TestProgramSumIsAsReleased(t *testing.T) {
	j, err := Compile(Definition{
		Program: ". + $a", Named: []Argument{{Name: "a", JSON: `"b"`}}, Positional: []string{"1.0"}, Tees: []Tee{{"env.X", "tee"}},
	}, Access{Env: []string{"X=1", "UNREAD=2"}})
	if err != nil {
		t.Fatal(err)
	}
	if got := j.programSum(); got != "d36eec8ab8fb677c76a78ce1a35a1cccdd056c30eb610b3cb7604cabfc551302" {
		t.Errorf("got %s", got)
	}
}
