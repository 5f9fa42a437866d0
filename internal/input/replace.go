package input

import "context"

// Replace makes the list hold just these files, whatever its shard. It is for a run that learns from its
// output which of the listed files are left to read, and must come before the first call of Files.
func (l *List) Replace(ctx context.Context, requests []Request) (err error) {
	if err := l.wait(ctx); err != nil {
		return err
	}
	l.selection = Selection{Requests: requests, Written: l.selection.Written}
	l.choices, err = l.selection.choose(ctx, l.opener.options.Store)
	if err != nil {
		return err
	}
	l.listing, l.size = newListing(l.opener.options.Spool), 0
	l.listing.end(l.list(ctx))
	return l.listing.err
}
