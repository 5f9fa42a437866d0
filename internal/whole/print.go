package whole

import "github.com/weir-streams/weir/internal/jq/value"

// The operations that print have no outputs.

func printing(name string, write func(out Output, in value.Value) error) node {
	return (&operation{name: name, open: many(func(r *reader, in value.Value, _ []value.Value, _ sink) error {
		return write(r.out, in)
	})}).node()
}

func openOp() node {
	return printing("open", func(out Output, _ value.Value) error { return out.Open() })
}

func closeOp() node {
	return printing("close", func(out Output, _ value.Value) error { return out.Close() })
}

func memberOp(name string) node {
	return printing("member", func(out Output, _ value.Value) error {
		out.Member(name)
		return nil
	})
}

func closeObjectOp() node {
	return printing("close", func(out Output, _ value.Value) error { return out.CloseObject() })
}

// sortsKeysOp gives whether the members of an object must be printed in the order of their names.
func sortsKeysOp() node {
	return (&operation{name: "sorts", open: one(func(r *reader, _ value.Value, _ []value.Value) (value.Value, error) {
		return value.Bool(r.out.SortsKeys()), nil
	})}).node()
}

// printEach plans the printing of each element of a table's array.
func (p *planner) printEach(u *use) node {
	if u.atTop() {
		return p.printLoopOp(loop{u, self()})
	}
	each := func(r *reader, handle value.Value, _ []value.Value, _ sink) error {
		return r.eachPayload(r.ctx, r.handle(handle), u, r.print)
	}
	return (&operation{name: "print", wants: wanting(u, allOf), open: many(each)}).node()
}

// print prints what a payload stands for, without parsing it if it is packed as JSON.
func (r *reader) print(payload []byte) error {
	if json, ok := packedJSON(payload); ok {
		return r.out.Container(json)
	}
	r.scratch.Reset()
	v, _, err := unpack(&r.scratch, payload)
	if err != nil {
		return err
	}
	return r.out.Value(v)
}
