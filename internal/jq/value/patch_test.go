package value

import "testing"

// Every edit searches the members, so holes that pile up would make a run of edits quadratic.
func TestDeletedKeysDoNotPileUp(t *testing.T) {
	for key, want := range map[string]string{"a": `{"b":2,"a":0}`, "new": `{"a":1,"b":2,"new":0}`} {
		v, err := Parse([]byte(`{"a":1,"b":2}`))
		if err != nil {
			t.Fatal(err)
		}
		var a Arena
		for range 100 {
			v = a.Set(v, key, Int(0))
			o := v.unflattened()
			o.remove(a.slot(o, key, nil))
			if len(o.members) > maxPatches {
				t.Fatalf("%s: %d members", key, len(o.members))
			}
		}
		if got := string(AppendJSON(nil, a.Set(v, key, Int(0)))); got != want {
			t.Errorf("%s: got %s, want %s", key, got, want)
		}
	}
}
