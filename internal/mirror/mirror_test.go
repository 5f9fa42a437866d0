package mirror_test

import (
	"reflect"
	"testing"

	"github.com/weir-streams/weir/internal/mirror"
)

func TestFieldsAreCopiedByName(t *testing.T) {
	type (
		word      string
		innerFrom struct{ Extra, N int }
		innerTo   struct{ N int }
		from      struct {
			Only    bool
			Word    string
			List    []innerFrom
			Pointer *innerFrom
			Nil     *innerFrom
		}
		to struct {
			Pointer *innerTo
			Nil     *innerTo
			List    []innerTo
			Word    word
			Other   int
		}
	)
	got := mirror.Of[to](from{Only: true, Word: "w", List: []innerFrom{{9, 1}, {9, 2}}, Pointer: &innerFrom{9, 3}})
	want := to{Word: "w", List: []innerTo{{1}, {2}}, Pointer: &innerTo{3}}
	if !reflect.DeepEqual(got, want) {
		t.Errorf("got %+v, want %+v", got, want)
	}
}

func TestFieldsOfDifferentKindsPanic(t *testing.T) {
	defer func() {
		if recover() == nil {
			t.Error("a number was taken for a string")
		}
	}()
	mirror.Of[struct{ N string }](struct{ N int }{})
}
