package format

import "github.com/weir-streams/weir/internal/vector"

// A ColumnTaker is a Visitor that can deal with rows while they are still columns, so that they need not
// be made into records. It is not asked in a run that holds every record to a Check.
type ColumnTaker interface {
	// Columns takes out of b.Rows those that it has dealt with. The others follow as records.
	Columns(b *vector.Batch) error
}

// A ColumnDecoder is a Decoder of a format that stores columns. It reads its file by itself, and so
// names the file in its errors. It returns those of a taker as they are.
type ColumnDecoder interface {
	// Serve is called before each Reset. Closing done ends a wait for the file. The taker may be nil.
	Serve(done <-chan struct{}, taker ColumnTaker)
}

// serveColumns prepares a decoder for a block that goes to v, and reports whether it reads columns.
func serveColumns(decoder Decoder, done <-chan struct{}, v Visitor) bool {
	taker, _ := v.(ColumnTaker)
	if checking, ok := decoder.(*checkingDecoder); ok {
		decoder, taker = checking.inner, nil
	}
	columns, ok := decoder.(ColumnDecoder)
	if ok {
		columns.Serve(done, taker)
	}
	return ok
}
