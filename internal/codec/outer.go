package codec

import "io"

// OuterLayer names what the first bytes of r announce, such as "gzip" or "age", or returns "".
func OuterLayer(r io.Reader) string { return string((&source{r: r}).sniff(true)) }
