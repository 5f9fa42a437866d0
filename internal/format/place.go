package format

// Place returns how many newlines and how many bytes of the block come before record i.
func (b *Batch) Place(i int) (linesBefore, start int) {
	if b.Rows != nil {
		return b.LinesBefore + int(b.RowLines[i]), 0
	}
	if len(b.Origins) > 0 {
		o := b.origin(i)
		return o.LinesBefore, o.Start
	}
	return b.LinesBefore + int(b.Scanned.Records[i].Line), b.Start + b.Scanned.Offset(i)
}
